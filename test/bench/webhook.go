package main

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/test/standin"
)

var (
	services = corev1.SchemeGroupVersion.WithResource("services")
	mutators = admissionv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
)

// webhook times a write whose hook kcp calls through the tunnel. The floor is the same server, called at its own URL.
func webhook(r *rig) {
	r.fresh(func() {
		l, server := r.newLoad("webhook", 0, 1), standin.StartWebhook("bench")
		defer server.Close()
		_, stop := r.serveWithGateway(l, "pods,services")
		defer stop()
		ports, mux, namespace := &standin.Ports{}, http.NewServeMux(), l.namespaceOf(0)
		mux.Handle(standin.PortsPattern, ports)
		kubelet := httptest.NewTLSServer(mux)
		defer kubelet.Close()
		mapped := r.startPod(l, kubelet.Listener.Addr().(*net.TCPAddr))
		ports.Open(mapped, "web", 443, server.Listener.Addr())
		r.down.patch(pods, mapped, "web", object{"status": object{"conditions": []any{object{"type": "Ready", "status": "True"}}}}, "status")
		l.up.awaitServed(services)
		l.up.create(services, object{
			"apiVersion": "v1", "kind": "Service", "metadata": object{"name": "web", "namespace": namespace},
			"spec": object{"selector": object{"app": "web"}, "ports": []any{object{"port": int64(443)}}},
		})

		ca := got(server.Certify(r.lab.Host, "web."+namespace+".svc"))
		direct := l.hookedWrite("direct", object{"caBundle": ca, "url": server.URL + "/sign"})
		tunnelled := l.hookedWrite("tunnel", object{"caBundle": ca, "service": object{"namespace": namespace, "name": "web", "path": "/sign"}})
		r.rest()
		for range *runs {
			// They take turns, so that both meet the same machine.
			var floor, agent series
			measure(func(int) {
				floor = append(floor, 1000*seconds(func() { must(direct()) }))
				agent = append(agent, 1000*seconds(func() { must(tunnelled()) }))
			})
			const row = "a write with a webhook, direct and through the tunnel, median, ms"
			r.results.add(row, floorName, floor.percentile(50))
			r.results.add(row, agentName, agent.percentile(50))
			r.results.add("what the tunnel adds to it, ms", agentName, agent.percentile(50)-floor.percentile(50))
		}
	})
}

// hookedWrite registers a hook, and returns a write that only this one covers, once kcp calls it.
func (l load) hookedWrite(name string, clientConfig object) func() error {
	labels := object{"hook": name}
	l.up.create(mutators, object{
		"apiVersion": mutators.GroupVersion().String(), "kind": "MutatingWebhookConfiguration", "metadata": object{"name": name},
		"webhooks": []any{object{
			"name": name + ".example.com", "sideEffects": "None", "admissionReviewVersions": []any{"v1"}, "clientConfig": clientConfig,
			"objectSelector": object{"matchLabels": labels},
			"rules":          []any{object{"apiGroups": []any{""}, "apiVersions": []any{"v1"}, "resources": []any{"configmaps"}, "operations": []any{"CREATE"}}},
		}},
	})
	write := func() error {
		written, err := l.up.Resource(configMaps).Namespace("default").Create(ctx, &unstructured.Unstructured{Object: object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"generateName": name, "labels": labels},
		}}, metav1.CreateOptions{})
		if err == nil && written.GetLabels()["signed"] == "" {
			err = errors.New("kcp has not called the hook " + name)
		}
		return err
	}
	until("kcp calls the hook "+name, func() bool { return write() == nil })
	return write
}

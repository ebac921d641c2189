package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/test/lab"
)

var (
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	autoscalers = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
)

// site is one workspace in the recommended set-up. Its cluster has the same objects, and so can stand for a plain one.
type site struct {
	*rig
	load
	size    int
	through lab.Access
	// agentFlags are those of the running agent.
	agentFlags []string
	// mapped is the cluster's name for the first Namespace.
	mapped string
}

// wide times the gateway's routes and the commands, in a small workspace and in a large one.
func wide(r *rig) {
	for _, size := range []int{100, *objects} {
		r.fresh(func() {
			s := &site{rig: r, load: r.mixedLoad(size), size: size}
			gateway := got(r.lab.NewGateway(s.Kubeconfig))
			defer r.serve(gateway.Process).Stop()
			s.through, s.agentFlags = lab.Access{URL: gateway.URL + "/clusters/" + s.Path, CA: gateway.CA, Token: s.Token}, gateway.AgentFlags
			s.addOthers()
			agent := r.serve(r.newAgent(s.Kubeconfig, s.agentFlags...))
			defer agent.Stop()
			r.copies.awaitAll(s.load)
			stopKubelet := s.startKubelet()
			s.awaitHooks()
			settle(agent)
			s.timeRoutes()
			stopKubelet()
			s.timeCommands()
		})
	}
}

// addOthers adds an autoscaler for every tenth Deployment, and on both sides an API group for every 100 objects.
func (s *site) addOthers() {
	each(s.load.count/10, func(i int) {
		i = s.load.count - 1 - i
		s.up.create(autoscalers, object{
			"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": object{"name": s.nameOf(i), "namespace": s.namespaceOf(i)},
			"spec": object{"maxReplicas": int64(3), "scaleTargetRef": object{"apiVersion": "apps/v1", "kind": "Deployment", "name": s.nameOf(i)}},
		})
	})
	each(s.size/100, func(i int) {
		group := fmt.Sprintf("team%d.example.com", i)
		for _, side := range []server{s.up, s.down} {
			side.create(definitions, object{
				"apiVersion": definitions.GroupVersion().String(), "kind": "CustomResourceDefinition", "metadata": object{"name": "widgets." + group},
				"spec": object{"group": group, "scope": "Namespaced", "names": object{"plural": "widgets", "kind": "Widget"}, "versions": []any{object{
					"name": "v1", "served": true, "storage": true,
					"schema": object{"openAPIV3Schema": object{"type": "object", "properties": object{"size": object{"type": "integer"}}}},
				}}},
			})
		}
	})
}

// startKubelet runs the Pod web, which has a short log. It has no address, so a proxy to it is not timed.
func (s *site) startKubelet() (stop func()) {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "hello") }))
	s.mapped = s.startPod(s.load, kubelet.Listener.Addr().(*net.TCPAddr))
	s.down.patch(pods, s.mapped, "web", object{"status": object{"phase": "Running", "conditions": []any{object{"type": "Ready", "status": "True"}}}}, "status")
	return func() {
		kubelet.Close()
		must(s.down.Resource(pods).Namespace(s.mapped).Delete(ctx, "web", *metav1.NewDeleteOptions(0))) // Nobody would confirm its end.
	}
}

func (s *site) record(what, contender string, milliseconds float64) {
	s.results.add(fmt.Sprintf("%d objects: %s, ms", s.size, what), contender, milliseconds)
}

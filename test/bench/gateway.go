package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/lab"
)

const logMiB = 256

var (
	pods  = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	nodes = schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
)

// gateway compares the gateway with going direct, which here is the floor: to the cluster for a log, and to
// kcp for any other request.
func gateway(r *rig) {
	r.fresh(func() {
		l, dir, address := r.newLoad("gateway", 0, 1), r.folder(), net.JoinHostPort(r.lab.Host, got(r.lab.FreePort()))
		cert, key, err := certutil.GenerateSelfSignedCertKey(r.lab.Host, nil, nil)
		must(err)
		certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
		must(os.WriteFile(certFile, cert, 0o600))
		must(os.WriteFile(keyFile, key, 0o600))
		process := r.lab.NewProcess(filepath.Join(dir, "log"), r.lab.Bin("syncer"), "gateway",
			"--from-kubeconfig="+l.Kubeconfig, "--listen="+address, "--tls-cert-file="+certFile, "--tls-private-key-file="+keyFile)
		defer r.serve(process).Stop()
		defer r.serve(r.newAgent(l.Kubeconfig, "--resources=pods", "--serve-only=", "--mirror=", "--gateway=https://"+address, "--gateway-ca-file="+certFile)).Stop()
		kubelet := httptest.NewTLSServer(http.HandlerFunc(serveLog))
		defer kubelet.Close()
		mapped := r.startPod(l, kubelet.Listener.Addr().(*net.TCPAddr))

		through := lab.Access{URL: "https://" + address + "/clusters/" + l.Path, CA: cert, Token: l.Token}
		for name, way := range map[string]struct{ log, request func() }{
			floorName: {download(r.cluster.Access, "/api/v1/namespaces/"+mapped+"/pods/web/log"), download(l.Access, "/api/v1/namespaces/default")},
			agentName: {download(through, "/api/v1/namespaces/"+l.namespaceOf(0)+"/pods/web/log"), download(through, "/api/v1/namespaces/default")},
		} {
			r.results.add("a GET, direct and through the gateway, median, ms", name, measure(func(int) { way.request() }).percentile(50))
			r.results.add("a log, direct and through the gateway, MiB/s", name, logMiB/seconds(way.log))
		}
	})
}

// serveLog stands in for a kubelet. It is faster than one, which parses each line of a log file.
func serveLog(w http.ResponseWriter, _ *http.Request) {
	chunk := make([]byte, 32<<10)
	for range logMiB << 20 / len(chunk) {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// startPod syncs a Pod and binds it to a Node with that kubelet. It returns the Pod's namespace in the cluster.
func (r *rig) startPod(l load, kubelet *net.TCPAddr) (mapped string) {
	r.down.create(nodes, object{"apiVersion": "v1", "kind": "Node", "metadata": object{"name": "node"}, "status": object{
		"addresses":       []any{object{"type": "InternalIP", "address": kubelet.IP.String()}},
		"daemonEndpoints": object{"kubeletEndpoint": object{"Port": int64(kubelet.Port)}},
	}})
	l.up.awaitServed(pods)
	l.up.createNamespace(l.namespaceOf(0), object{"kcp-syncer.dev/target": target})
	l.up.create(pods, object{
		"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "web", "namespace": l.namespaceOf(0)},
		"spec": object{"containers": []any{object{"name": "web", "image": "example.test/web:1"}}},
	})
	until("the Pod is in the cluster", func() bool {
		for _, pod := range got(r.down.Resource(pods).List(ctx, metav1.ListOptions{})).Items {
			mapped = pod.GetNamespace()
		}
		return mapped != ""
	})
	got(r.down.Resource(pods).Namespace(mapped).Create(ctx, &unstructured.Unstructured{Object: object{
		"apiVersion": "v1", "kind": "Binding", "metadata": object{"name": "web"}, "target": object{"name": "node"},
	}}, metav1.CreateOptions{}, "binding"))
	return mapped
}

func download(access lab.Access, path string) func() {
	client := got(rest.HTTPClientFor(access.Config()))
	return func() {
		answer, err := client.Get(access.URL + path)
		must(err)
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			must(fmt.Errorf("%s: %s: %s", path, answer.Status, got(io.ReadAll(answer.Body))))
		}
		got(io.Copy(io.Discard, answer.Body))
	}
}

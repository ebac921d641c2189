package main

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/lab"
)

var (
	pods  = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	nodes = schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
)

// gateway compares the gateway with going direct, which here is the floor: to the cluster for a log, and to
// kcp for any other request.
func gateway(r *rig) {
	r.fresh(func() {
		l := r.newLoad("gateway", 0, 1)
		gateway, stop := r.serveWithGateway(l, "pods")
		defer stop()
		kubelet := httptest.NewTLSServer(http.HandlerFunc(serveLog))
		defer kubelet.Close()
		mapped := r.startPod(l, kubelet.Listener.Addr().(*net.TCPAddr))
		r.rest()

		through := lab.Access{URL: gateway.URL + "/clusters/" + l.Path, CA: gateway.CA, Token: l.Token}
		ways := []struct {
			name           string
			logs, requests lab.Access
			namespace      string
		}{{floorName, r.cluster.Access, l.Access, mapped}, {agentName, through, through, l.namespaceOf(0)}}
		for range *runs {
			for _, way := range ways {
				request := download(way.requests, "/api/v1/namespaces/default")
				r.results.add("a GET, direct and through the gateway, median, ms", way.name, measure(func(int) { request() }).percentile(50))
			}
			for _, container := range slices.Sorted(maps.Keys(logs)) {
				for _, way := range ways {
					took := seconds(download(way.logs, "/api/v1/namespaces/"+way.namespace+"/pods/web/log?container="+container))
					r.results.add("a log in "+container+", direct and through the gateway, MiB/s", way.name, float64(logs[container].mebibytes)/took)
				}
			}
		}
	})
}

func (r *rig) serveWithGateway(l load, resources string) (_ *lab.Gateway, stop func()) {
	gateway := got(r.lab.NewGateway(l.Kubeconfig))
	r.serve(gateway.Process)
	agent := r.serve(r.newAgent(l.Kubeconfig, append(gateway.AgentFlags, "--resources="+resources, "--serve-only=", "--mirror=")...))
	l.up.createNamespace(l.namespaceOf(0), object{"kcp-syncer.dev/target": target})
	return gateway, func() {
		agent.Stop()
		gateway.Stop()
	}
}

// logs are the containers of the Pod. A kubelet sends each line by itself; blocks are the most that the cluster can carry.
var logs = map[string]struct{ piece, mebibytes int }{"lines": {128, 16}, "blocks": {32 << 10, 256}}

// serveLog stands in for a kubelet. It is faster than one, which also parses each line of a log file.
func serveLog(w http.ResponseWriter, r *http.Request) {
	log := logs[path.Base(r.URL.Path)]
	piece := make([]byte, log.piece)
	for range log.mebibytes << 20 / len(piece) {
		if _, err := w.Write(piece); err != nil {
			return
		}
		w.(http.Flusher).Flush()
	}
}

// startPod syncs a Pod and binds it to a Node with that kubelet. It returns the Pod's namespace in the cluster.
func (r *rig) startPod(l load, kubelet *net.TCPAddr) (mapped string) {
	r.down.create(nodes, object{"apiVersion": "v1", "kind": "Node", "metadata": object{"name": "node"}, "status": object{
		"addresses":       []any{object{"type": "InternalIP", "address": kubelet.IP.String()}},
		"daemonEndpoints": object{"kubeletEndpoint": object{"Port": int64(kubelet.Port)}},
	}})
	l.up.awaitServed(pods)
	l.up.create(pods, object{
		"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "web", "namespace": l.namespaceOf(0), "labels": object{"app": "web"}},
		"spec": object{"containers": []any{
			object{"name": "lines", "image": "example.test/web:1", "resources": object{"requests": object{"cpu": "100m"}}},
			object{"name": "blocks", "image": "example.test/web:1"},
		}},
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

func download(access lab.Access, path string) func() { return downloadWith(access.Config(), path) }

func downloadWith(config *rest.Config, path string) func() {
	client := got(rest.HTTPClientFor(config))
	return func() {
		answer, err := client.Get(config.Host + path)
		must(err)
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			must(fmt.Errorf("%s: %s: %s", path, answer.Status, got(io.ReadAll(answer.Body))))
		}
		got(io.Copy(io.Discard, answer.Body))
	}
}

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/standin"
)

// logNode is a Node whose kubelet only serves logs and forwards ports. A log is one line, the path that the cluster
// asked for. A log that is followed then stays open, and that of the container "flood" has no end.
type logNode struct {
	name  string
	ports *standin.Ports
}

func startLogNode(t *testing.T, env *harness.Env) logNode {
	node, mux := logNode{"logs-" + env.Workspace.LogicalCluster + "-" + env.Target, &standin.Ports{}}, http.NewServeMux()
	mux.HandleFunc("/containerLogs/", serveStandInLog)
	mux.Handle(standin.PortsPattern, node.ports)
	kubelet := httptest.NewTLSServer(mux)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	t.Cleanup(func() {
		kubelet.CloseClientConnections()
		kubelet.Close()
	})
	env.Down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}}`, node.name))
	env.Down.SetStatus("node/"+node.name, fmt.Sprintf(
		`{addresses: [{type: InternalIP, address: %s}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}`, address.IP, address.Port))
	return node
}

func serveStandInLog(w http.ResponseWriter, r *http.Request) {
	_, err := fmt.Fprintln(w, r.URL.Path)
	_ = http.NewResponseController(w).Flush()
	for chunk := make([]byte, 32<<10); err == nil && path.Base(r.URL.Path) == "flood"; {
		_, err = w.Write(chunk)
	}
	if r.URL.Query().Has("follow") {
		<-r.Context().Done()
	}
}

// bind does the scheduler's work, and returns the log of the Pod's container "app".
func (n logNode) bind(env *harness.Env, down *harness.Side, pod string) string {
	down.Await("pod/" + pod)
	down.Kubectl("create", "--raw=/api/v1/namespaces/"+down.Namespace+"/pods/"+pod+"/binding", "-f",
		env.File("binding.json", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": %q}, "target": {"name": %q}}`, pod, n.name)))
	return "/containerLogs/" + down.Namespace + "/" + pod + "/app"
}

// run syncs a Pod with the containers "app" and "flood" to the node, and returns the log of the first.
func (n logNode) run(env *harness.Env, namespace, pod string) string {
	env.Place(namespace).Apply(fmt.Sprintf(
		`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, image: a}, {name: flood, image: a}]}}`, pod))
	return n.bind(env, env.Mapped(namespace), pod)
}

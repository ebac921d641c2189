package node

import (
	"fmt"
	"net"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// installGateway applies what the gateway's chart prints, as one does without a Helm release. It returns its URL and its CA.
func installGateway(t *testing.T, env *harness.Env) (url, ca string) {
	const name, address, webhooks = "kcp-syncer-gateway", "10.96.0.203", "10.96.0.204"
	env.Down.Kubectl("create", "namespace", "kcp-gateway")
	home := env.Down.In("kcp-gateway")
	t.Cleanup(func() { home.Delete("namespace/kcp-gateway") })

	cert, key, err := certutil.GenerateSelfSignedCertKey(address, []net.IP{net.ParseIP(webhooks)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	home.Kubectl("create", "secret", "tls", name+"-tls", "--cert", env.File("tls.crt", string(cert)), "--key", env.File("tls.key", string(key)))
	values := fmt.Sprintf(`{image: %q, kcp: {server: %q, ca: %q}, service: {spec: {clusterIP: %s}},
  webhooks: {url: "https://%[5]s", service: {spec: {clusterIP: %[5]s}}}}`, agentImage, env.KCP.URL, env.Up.CA, address, webhooks)
	manifests, err := lab.Output(env.Lab.Command(env.Lab.Bin("helm"), "template", "gateway", "../../../deploy/gateway-chart",
		"--namespace=kcp-gateway", "--values="+env.File("values.yaml", values)))
	if err != nil {
		t.Fatal(err)
	}
	home.Kubectl("apply", "-f", env.File("gateway.yaml", manifests))
	home.Await("deployment/"+name, harness.Field(".status.readyReplicas", "2"))
	return "https://" + address, string(cert)
}

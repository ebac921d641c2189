package node

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
)

// installGateway fills in and applies deploy/gateway, as docs/guides/install.md says. It returns its URL and its CA.
func installGateway(t *testing.T, env *harness.Env) (url, ca string) {
	const name = "kcp-syncer-gateway"
	env.Down.Kubectl("create", "namespace", "kcp-gateway")
	home := env.Down.In("kcp-gateway")
	t.Cleanup(func() { home.Delete("namespace/kcp-gateway") })
	apply := func(file string, blanks ...string) {
		manifest, err := os.ReadFile(filepath.Join("../../../deploy/gateway", file))
		if err != nil {
			t.Fatal(err)
		}
		home.Kubectl("apply", "-f", env.File(file, strings.NewReplacer(blanks...).Replace(string(manifest))))
	}

	apply("service.yaml")
	address := home.Get("service/" + name).Field(".spec.clusterIP")
	webhooks := home.Get("service/kcp-syncer-webhooks").Field(".spec.clusterIP")
	cert, key, err := certutil.GenerateSelfSignedCertKey(address, []net.IP{net.ParseIP(webhooks)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	home.Kubectl("create", "secret", "tls", name+"-tls", "--cert", env.File("tls.crt", string(cert)), "--key", env.File("tls.key", string(key)))
	apply("kubeconfig.yaml", "https://kcp.example.com:6443", env.KCP.URL,
		"|\n    Replace this line with kcp's CA, in PEM.", strconv.Quote(string(env.Up.CA)))
	apply("deployment.yaml", "IMAGE", agentImage, "kcp-syncer-webhooks.kcp-gateway.svc", webhooks)
	home.Await("deployment/"+name, harness.Field(".status.readyReplicas", "2"))
	return "https://" + address, string(cert)
}

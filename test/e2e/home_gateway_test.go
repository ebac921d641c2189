package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// gatewayAuthority is a CA of the gateway's.
type gatewayAuthority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func orFatal[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newGatewayAuthority(t *testing.T, name string) gatewayAuthority {
	key := orFatal(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	return gatewayAuthority{orFatal(certutil.NewSelfSignedCACert(certutil.Config{CommonName: name}, key))(t), key}
}

func (a gatewayAuthority) pem(t *testing.T) string {
	return string(orFatal(certutil.EncodeCertificates(a.cert))(t))
}

func (a gatewayAuthority) sign(t *testing.T, template *x509.Certificate, key *ecdsa.PrivateKey) string {
	signed := orFatal(x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key))(t)
	return string(orFatal(certutil.EncodeCertificates(&x509.Certificate{Raw: signed}))(t))
}

// certify gives a running gateway a certificate, followed by more of a chain, and waits until it serves that.
func (a gatewayAuthority) certify(t *testing.T, env *harness.Env, g *harness.Gateway, chain string) {
	key := orFatal(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	leaf := a.sign(t, &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(env.Lab.Host)}, NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter}, key)
	harness.Equal(t, "the error of writing", errors.Join(
		os.WriteFile(g.KeyFile, orFatal(keyutil.MarshalPrivateKeyToPEM(key))(t), 0o600), os.WriteFile(g.CertFile, []byte(leaf+chain), 0o600)), nil)
	harness.Eventually(t, "the gateway has the certificate", func() error { return lab.Access{URL: g.URL(), CA: []byte(a.pem(t))}.Probe("/kcp-syncer/healthz") })
}

func TestGatewaysCAIsRotatedWithNoRestart(t *testing.T) {
	e := newEstate(t, harness.New(t))
	old, next := newGatewayAuthority(t, "old"), newGatewayAuthority(t, "next")
	caFile, stale := e.File("ca.crt", old.pem(t)), e.File("stale.crt", old.pem(t))
	gateway := e.StartWebhookGateway("--webhook-ca-file=" + caFile)
	old.certify(t, e.Env, gateway, "")
	onboardWith := func(ca string) *lab.Process {
		return e.onboard("--webhook-url=https://"+gateway.WebhookAddress, "--webhook-ca-file="+ca)
	}
	onboard := onboardWith(caFile)
	east := e.enrol("east", "--resources=deployments,services", "--gateway="+gateway.URL(), "--workload-server="+gateway.URL(), "--gateway-ca-file="+stale)
	launchWith := func(ca string) *harness.Agent { return east.launch("--gateway-ca-file="+ca, "--workload-ca-file="+ca) }
	agent := launchWith(stale)
	shop := deployIn(e.teams, "shop")
	down := copiesOf(shop, "east")
	expectUntouched := awaitCopies(down, "deployment/web")
	east.awaitCheck(0, "kcp can call the gateway")

	// expectKubeconfig asks the home for a tenant's, and uses it.
	expectKubeconfig := func() *harness.Side {
		printed := e.Syncer("kubeconfig", shop.Workspace.Path, "--from-kubeconfig", e.Up.Kubeconfig)
		config := orFatal(clientcmd.RESTConfigFromKubeConfig([]byte(printed.Stdout)))(t)
		harness.Equal(t, "its server and token", config.Host+config.BearerToken, gateway.URL()+"/clusters/"+shop.Workspace.Path)
		user := e.Connect(lab.Access{URL: config.Host, CA: config.CAData, Token: shop.Up.Token})
		user.Get("deployment/web")
		return user
	}
	user := expectKubeconfig()

	t.Log("the old CA vouches for the new one, so whoever knows only the old goes on")
	replaceInFile(t, caFile, old.pem(t), next.pem(t)+old.pem(t))
	next.certify(t, e.Env, gateway, old.sign(t, next.cert, next.key))
	user.Kubectl("get", "deployment/web")

	t.Log("the agent gets the new CA, and passes it to the Pods")
	fresh := e.File("next.crt", next.pem(t))
	east.apply(east.onInstalled("--upgrade", "--gateway-ca-file="+fresh, "--workload-ca-file="+fresh))
	agent.Stop()
	agent = launchWith(fresh)
	files := down.Credentials("deployment/web", podTemplate)
	down.Await("secret/"+files.GetName(), harness.Field(`.data.ca\.crt`, base64.StdEncoding.EncodeToString([]byte(next.pem(t)))))

	t.Log("the old CA goes")
	replaceInFile(t, caFile, old.pem(t), "")
	next.certify(t, e.Env, gateway, "")
	gateway.Stop() // This ends the connections that were verified before.
	harness.Equal(t, "the error of a start", gateway.Process.Start(), nil)
	east.awaitCheck(0, "kcp can call the gateway")
	expectKubeconfig()
	expectUntouched()

	t.Log("check fails with a stale CA in the export, and without an agent")
	interrupt(t, onboard)
	onboardWith(stale)
	east.awaitCheck(1, "kcp cannot call the gateway")
	agent.Stop()
	east.awaitCheck(1, "no replica runs")
}

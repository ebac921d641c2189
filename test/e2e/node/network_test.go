package node

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const serverImage = "lab.invalid/server:1"

// importServer makes an image of testdata/server, and returns the CA of its webhook.
func importServer(t *testing.T, env *harness.Env, host string) (caBundle string) {
	cert, key, err := certutil.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(t.TempDir(), "server")
	if _, err := lab.Output(env.Lab.Command("env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", program, "./testdata/server")); err != nil {
		t.Fatal(err)
	}
	err = env.Lab.Node.Import(lab.Image{Name: serverImage, Entrypoint: []string{"/server"}, Root: true, Files: map[string]string{
		"/server": program, "/tls.crt": env.File("tls.crt", string(cert)), "/tls.key": env.File("tls.key", string(key)),
	}})
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(cert)
}

func runServer(side *harness.Side, name, labels string) {
	side.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}}, spec: {containers: [{name: app, image: %q}]}}`, name, labels, serverImage))
}

func (r resolver) awaitAnswer(t *testing.T, address, server string) {
	t.Helper()
	r.awaitOutput(t, "timeout 5 wget -qO- http://"+address, "here is "+server)
}

// awaitShutOut shows something only for an address that is known to answer others.
func (r resolver) awaitShutOut(t *testing.T, address string) {
	t.Helper()
	r.awaitOutput(t, "timeout 5 wget -qO- http://"+address, "Connection refused")
}

func TestNeighbourIsShutOutOfTheNetwork(t *testing.T) {
	env := harness.New(t)
	if err := env.Lab.Node.NoDNS; err != nil {
		t.Fatal(err)
	}
	other, platform := env.WithNewWorkspace(), env.Down.In("ingress-controller")
	caBundle := importServer(t, env, "web.shop.svc")
	env.StartAgent(env.StartWebhookGateway().AgentFlags("--resources=pods,services,networkpolicies")...)
	other.StartAgent("--resources=pods")
	platform.Kubectl("create", "namespace", platform.Namespace)
	t.Cleanup(func() { platform.Delete("namespace/" + platform.Namespace) })
	platform.Await("serviceaccount/default")

	up := env.Place("shop")
	runServer(up, "web", "app: web")
	runServer(up, "db", "app: db, role: primary")
	runServer(env.Place("office"), "clerk", "")
	// The neighbour's names and labels are those of the workspace, and one of them claims its origin.
	down := env.Mapped("shop")
	origin := env.Down.Get("namespace/" + down.Namespace).GetLabels()["kcp-syncer.dev/origin"]
	runServer(other.Place("shop"), "web", "app: web, kcp-syncer.dev/origin: '"+origin+"'")
	other.Up.Kubectl("label", "namespace", "shop", "kcp-syncer.dev/origin="+origin)
	runServer(platform, "proxy", "")
	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web},
  ports: [{name: http, port: 80, targetPort: 8080}, {name: hook, port: 443, targetPort: 8443}]}}`)

	web, clerk := awaitResolver(down, "web"), awaitResolver(env.Mapped("office"), "clerk")
	neighbour, ingress := awaitResolver(other.Mapped("shop"), "web"), awaitResolver(platform, "proxy")
	address := func(r resolver) string { return r.side.Get("pod/"+r.pod).Field(".status.podIP") + ":8080" }
	webPod, dbPod, service := address(web), address(awaitResolver(down, "db")), down.Await("service/web").Field(".spec.clusterIP")

	t.Log("A neighbour is shut out, and the workspace itself and the cluster's own Pods get through.")
	ingress.awaitAnswer(t, address(neighbour), "web")
	clerk.awaitShutOut(t, address(neighbour))
	for _, to := range []string{webPod, service} {
		ingress.awaitAnswer(t, to, "web")
		neighbour.awaitShutOut(t, to)
		clerk.awaitAnswer(t, to, "web")
		ingress.awaitAnswer(t, to, "web")
	}
	clerk.awaitAnswer(t, "web."+down.Namespace, "web")
	down.Expect("networkpolicy/kcp-syncer-isolation-allow", harness.Field(".spec.ingress[0].from[*].ipBlock.cidr", env.Lab.Host+"/32"))
	down.AwaitOutput("here is web", "get", "--raw", "/api/v1/namespaces/"+down.Namespace+"/pods/web:8080/proxy/")

	t.Log("A webhook is called.")
	up.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [{
  name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: ` + caBundle + `, service: {namespace: shop, name: web}},
  rules: [{apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [roles], operations: [CREATE]}]}]}`)
	up.AwaitRefusal("the Pod says no", "create", "role", "reader", "--verb=get", "--resource=secrets", "--dry-run=server")

	t.Log("A NodePort is open to all, and opens no other port.")
	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: NodePort, externalTrafficPolicy: Local, selector: {app: web},
  ports: [{port: 80, targetPort: 8081}]}}`)
	door := env.Lab.Host + ":" + down.Await("service/door").Field(".spec.ports[0].nodePort")
	neighbour.awaitAnswer(t, door, "web")
	neighbour.awaitShutOut(t, webPod)

	t.Log("The workspace's own stricter policy holds, for just the Pods that it selects.")
	clerk.awaitAnswer(t, dbPod, "db")
	up.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db}, spec: {podSelector: {matchLabels: {app: db, role: primary}},
  ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]}}`)
	down.Await("networkpolicy/db")
	for _, client := range []resolver{clerk, ingress, neighbour} {
		client.awaitShutOut(t, dbPod)
	}
	web.awaitAnswer(t, dbPod, "db")
	clerk.awaitAnswer(t, webPod, "web")
	neighbour.awaitAnswer(t, door, "web")
	up.Kubectl("label", "pod/db", "--overwrite", "role=replica")
	clerk.awaitAnswer(t, dbPod, "db")
	neighbour.awaitShutOut(t, dbPod)
}

//go:build operators

package node

import (
	"errors"
	"regexp"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

var knative, errKnativeBuild = lab.BuildProject("knative", "knative.dev/serving", "knative.dev/networking", "knative.dev/caching")

// Knative asks no registry about an image of this one.
const helloImage = "dev.local/hello:1"

func installKnative(t *testing.T, env *harness.Env) {
	if errKnativeBuild != nil {
		t.Fatal(errKnativeBuild)
	}
	err := env.Lab.Node.Import(lab.Image{Name: helloImage, Entrypoint: []string{
		"sh", "-c", "trap 'exit 0' TERM; echo hello world >/tmp/index.html; httpd -f -p $PORT -h /tmp & wait",
	}})
	deployments := []string{"activator", "autoscaler", "controller", "webhook"}
	for _, program := range append(deployments, "queue") {
		err = errors.Join(err, env.Lab.Node.Import(knative.Image(program, "/ko-app/"+program)))
	}
	// The repository of Serving has links to the other two.
	var manifest string
	for _, folder := range []string{"serving/core/300-resources", "caching", "networking", "serving/core"} {
		documents, readErr := knative.Manifests(folder)
		manifest, err = manifest+documents, errors.Join(err, readErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	manifest = regexp.MustCompile(`ko://knative.dev/serving/cmd/(\w+)`).ReplaceAllString(manifest, knative.ImageName("$1"))

	up := env.Up.In("knative-serving")
	up.Kubectl("create", "namespace", up.Namespace)
	harness.Eventually(t, "the manifests are applied, once their CRDs are served", func() error { return up.TryApply(manifest) })
	// kcp 0.26 reports Kubernetes 1.31, and Knative would refuse a plain cluster of that version too.
	const acceptOlder = `[{"op": "add", "path": "/spec/template/spec/containers/0/env/-", "value": {"name": "KUBERNETES_MIN_VERSION", "value": "1.31.0"}}]`
	for _, name := range deployments {
		up.Kubectl("patch", "deployment/"+name, "--type=json", "--patch="+acceptOlder)
	}
	up.Kubectl("label", "namespace", up.Namespace, "kcp-syncer.dev/target="+env.Target)
	for _, name := range deployments {
		logOnFailure(t, env.Mapped("knative-serving"), "deployment/"+name)
	}
	for _, name := range deployments {
		up.Await("deployment/"+name, harness.Field(".status.readyReplicas", "1"))
	}
}

const hello = `{apiVersion: serving.knative.dev/v1, kind: Configuration, metadata: {name: hello}, spec: {template: {
  metadata: {annotations: {autoscaling.knative.dev/window: 6s}}, spec: {containers: [{image: "` + helloImage + `"}]}}}}`

func TestKnativeRunsOnKCP(t *testing.T) {
	env := harness.New(t)
	gateway, home := env.StartWebhookGateway(), env.Down.In("knative-names")
	installNameServer(t, env, home)
	env.StartAgent(gateway.AgentFlags("--agent-namespace", home.Namespace)...)
	installKnative(t, env)

	up := env.Place("shop")
	up.AwaitRefusal("denied the request", "create", "--dry-run=server", "-f",
		env.File("empty.yaml", `{apiVersion: serving.knative.dev/v1, kind: Configuration, metadata: {name: empty}, spec: {template: {spec: {containers: []}}}}`))
	up.Apply(hello)
	up.Await("revision/hello-00001", harness.Condition("Ready", "True"))
	applyResolver(up, "client", "")
	client := awaitResolver(env.Mapped("shop"), "client")
	const request = "timeout 60 wget -qO- http://hello-00001.shop.svc.cluster.local"
	client.awaitOutput(t, request, "hello world")

	up.Await("revision/hello-00001", harness.Field(".status.actualReplicas", "0"))
	up.Await("deployment/hello-00001-deployment", harness.Field(".spec.replicas", "0"))
	client.awaitOutput(t, request, "hello world")
}

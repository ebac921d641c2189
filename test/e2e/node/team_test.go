package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// database takes an edition. Each Pod serves its name, and a page that links to it.
const database = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, template: {
  metadata: {labels: {app: db}}, spec: ` + serving + `}}}`

const serving = `{terminationGracePeriodSeconds: 1, containers: [{name: app, image: "` + lab.BusyboxImage + `", env: [{name: EDITION, value: %s}],
  ports: [{containerPort: 8080}], resources: {requests: {cpu: 10m}}, readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}, command: [sh, -c,
    "hostname > /tmp/name; echo '<a href=\"/name\">it</a>' > /tmp/index.html; httpd -f -p 8080 -h /tmp"]}]}`

// The role admin has none of these in a plain cluster.
const debugRules = `{apiGroups: [""], resources: [pods/ephemeralcontainers, pods/resize, pods/status, endpoints], verbs: ["*"]}`

// A team has the default settings, the gateway, and one namespace for each part of its day.
func TestTeamsDay(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartWebhookGateway()
	env.StartAgent(gateway.AgentFlags()...)
	env.Up.Await("validatingwebhookconfiguration/kcp-syncer-admission")
	for namespace, part := range map[string]struct {
		rules string
		run   func(*testing.T, *harness.Env, *harness.Side)
	}{
		"helm": {"", installWithHelm}, "helm4": {"", installWithHelm}, "database": {"", operateDatabase},
		"debug": {debugRules, debugPod}, "resize": {debugRules, resizePod},
	} {
		t.Run(namespace, func(t *testing.T) {
			t.Parallel()
			env := env.For(t)
			env.Place(namespace)
			part.run(t, env, env.Connect(gateway.Through(env.TeamMember(namespace, "ann", part.rules))).In(namespace))
		})
	}
}

// installWithHelm uses the program that has the namespace's name.
func installWithHelm(t *testing.T, env *harness.Env, team *harness.Side) {
	helm := func(args ...string) error {
		_, err := lab.Output(env.Lab.Command(env.Lab.Bin(team.Namespace),
			append(args, "--wait", "--timeout="+harness.Patience.String(), "--namespace="+team.Namespace, "--kubeconfig="+team.Kubeconfig)...))
		return err
	}
	release := func(values string) error {
		return helm("upgrade", "--install", "shop", "testdata/shop", "--set=image="+lab.BusyboxImage+","+values)
	}
	harness.Equal(t, "the installation", release("edition=first"), nil)
	harness.Equal(t, "the upgrade", release("edition=second"), nil)
	team.Expect("deployment/web", harness.Field(webEdition, "second"), harness.Field(".status.updatedReplicas", "1"))
	harness.Refused(t, "an upgrade to a port that cannot be", release("edition=second,port=99999"), "must be between 1 and 65535")
	harness.Equal(t, "the rollback", helm("rollback", "shop", "1"), nil)
	env.Mapped(team.Namespace).Await("deployment/web", harness.Contains(".spec.template.spec.containers[0].env[*].value", "first"))
	harness.Equal(t, "the removal", helm("uninstall", "shop"), nil)
	team.AwaitGone("deployment/web") // Helm 4 stops waiting if its watch has yet to show an object.
}

func operateDatabase(t *testing.T, env *harness.Env, team *harness.Side) {
	rollOut := func() { team.Kubectl("rollout", "status", "statefulset/db", "--timeout="+harness.Patience.String()) }
	team.Apply(fmt.Sprintf(database, "first"))
	first := team.Get("statefulset/db").Field(".spec.template")
	rollOut()
	team.Apply(fmt.Sprintf(database, "second"))
	rollOut()
	team.AwaitOutput("1 2", "get", "controllerrevisions", "--sort-by=.revision", "-o", "jsonpath={.items[*].revision}")
	harness.Includes(t, "the first revision", team.Kubectl("rollout", "history", "statefulset/db", "--revision=1"), "EDITION:\tfirst")
	if shown := team.Kubectl("get", "controllerrevisions", "-o", "jsonpath={.items[*].data}"); strings.Contains(shown, "kcp-syncer") {
		t.Errorf("a revision shows what was injected: %s", shown)
	}
	team.Kubectl("rollout", "undo", "statefulset/db")
	team.Expect("statefulset/db", harness.Field(".spec.template", first))
	rollOut()

	team.Await("pod/db-0", harness.Condition("Ready", "True"), harness.Field(".spec.containers[0].env[*].value", "first"))
	team.Kubectl("label", "pod/db-0", "role=primary")
	team.Kubectl("expose", "pod/db-0", "--name=primary", "--port=80", "--target-port=8080")
	awaitAnswer(team, "db-0", "primary", "db-0")
	team.Await("endpoints/primary", harness.Field(".subsets[*].addresses[*].targetRef.name", "db-0"))

	const prefix = "/api/v1/namespaces/database"
	workspace := team.URL[strings.Index(team.URL, "/clusters/"):]
	for _, proxy := range []string{"/pods/db-0:8080/proxy/", "/services/primary:80/proxy/"} {
		harness.Equal(t, "the answer of "+proxy, team.Kubectl("get", "--raw", prefix+proxy+"name"), "db-0")
		harness.Includes(t, "the page of "+proxy, team.Kubectl("get", "--raw", prefix+proxy), workspace+prefix+proxy+"name")
	}
	// kubectl would tidy this path before it sent it.
	harness.Refused(t, "a path out of the proxy", team.Probe(prefix+"/pods/db-0:8080/proxy/../../../secrets"), "400 Bad Request")
	env.Mapped("database").Expect("pod/db-0", harness.Field(".metadata.labels.role", "primary"))

	team.Patch("service/primary", `spec: {selector: null}`)
	env.Mapped("database").AwaitOutput("", "get", "endpoints,endpointslices", "-o", "name")
}

// awaitAnswer waits until a Pod gets another's name from a Service.
func awaitAnswer(team *harness.Side, from, service, name string) {
	address := team.Await("service/"+service, harness.Contains(".spec.clusterIP", ".")).Field(".spec.clusterIP")
	team.AwaitOutput(name, "exec", from, "-c", "app", "--", "timeout", "2", "wget", "-qO-", "http://"+address+"/name")
}

func debugPod(t *testing.T, env *harness.Env, team *harness.Side) {
	team.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: gated}, spec: {readinessGates: [{conditionType: example.com/warm}], ` + fmt.Sprintf(serving[1:], "first") + `}`)
	pod := team.Await("pod/gated", harness.Condition("ContainersReady", "True"), harness.Condition("Ready", "False"))
	team.Kubectl("patch", "pod/gated", "--subresource=status", "--type=json", "-p",
		`[{"op": "add", "path": "/status/conditions/-", "value": {"type": "example.com/warm", "status": "True"}}]`)
	team.Await("pod/gated", harness.Condition("Ready", "True"))

	team.Apply(`{apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: manual}, subsets: [{ports: [{port: 8080}], addresses: [{ip: ` + pod.Field(".status.podIP") + `}]}]}`)
	awaitAnswer(team, "gated", "manual", "gated")

	team.Kubectl("debug", "gated", "--profile=baseline", "--image="+lab.BusyboxImage, "-c", "helper", "--", "echo", "helped")
	team.Await("pod/gated", harness.Field(".spec.ephemeralContainers[*].name", "helper"))
	team.AwaitOutput("helped", "logs", "gated", "-c", "helper")
	_, err := team.TryKubectl("debug", "gated", "--profile=baseline", "--image="+lab.BusyboxImage,
		"--custom="+env.File("thief.json", `{"envFrom": [{"secretRef": {"name": "kcp-syncer-token-other"}}]}`))
	harness.Refused(t, "a container that names a token", err, "is the agent's own")
}

// resizePod keeps its Pod off the node: a kubelet without cgroupsPerQOS panics at a resize.
func resizePod(_ *testing.T, env *harness.Env, team *harness.Side) {
	const request = ".spec.containers[0].resources.requests.cpu"
	team.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: small}, spec: {nodeSelector: {none: such}, ` + fmt.Sprintf(serving[1:], "first") + `}`)
	team.Await("pod/small", harness.Condition("PodScheduled", "False"))
	team.Kubectl("patch", "pod/small", "--subresource=resize", "-p", `{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "20m"}}}]}}`)
	team.Await("pod/small", harness.Field(request, "20m"))
	team.Kubectl("label", "pod/small", "later=yes")
	env.Mapped("resize").Await("pod/small", harness.Field(".metadata.labels.later", "yes"), harness.Field(request, "20m"))
}

package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// debugged is a PodSpec. Its app ticks, answers its input and serves /data, and its other container fails once.
const debugged = `{serviceAccountName: debugger, terminationGracePeriodSeconds: 1, volumes: [{name: data, emptyDir: {}}], containers: [
  {name: app, image: "` + lab.KubectlImage + `", stdin: true, volumeMounts: [{name: data, mountPath: /data}], command: [sh, -c,
    "echo served > /data/index.html; httpd -p 8080 -h /data; while sleep 0.2; do echo tick; done & while read line; do echo got $line; done"]},
  {name: shaky, image: "` + lab.KubectlImage + `", volumeMounts: [{name: data, mountPath: /data}], command: [sh, -c,
    "if mkdir /data/ran 2>/dev/null; then echo first run; exit 1; fi; echo second run; sleep infinity"]}]}`

const debuggedWorkloads = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: debugger}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: debugger}, rules: [{apiGroups: [""], resources: [pods, pods/log], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: debugger},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: debugger}, subjects: [{kind: ServiceAccount, name: debugger, namespace: shop}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: solo}, spec: ` + debugged + `}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: ` + debugged + `}}}`

func TestKubectlDebugsThroughTheGateway(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	env.StartAgent(gateway.AgentFlags("--resources=deployments,pods,services", "--mirror=pods,replicasets",
		"--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile)...)
	env.Place("shop").Apply(debuggedWorkloads)
	user := env.Connect(gateway.Through(env.Up.Access)).In("shop")

	t.Run("Helm upgrades", func(t *testing.T) { expectHelmUpgrade(t, env.For(t), user.Kubeconfig) })
	for ref, pod := range map[string]string{"pod/solo": "solo", "deployment/web": awaitOnly(t, user, "pods", "app=web").GetName()} {
		user.Await("pod/"+pod, harness.Field(".status.containerStatuses[*].restartCount", "0 1"), harness.Condition("Ready", "True"))
		t.Run("logs of "+ref, func(t *testing.T) { expectLogs(t, user.For(t), ref) })
		for protocol, websockets := range map[string]bool{"WebSocket": true, "SPDY": false} {
			t.Run(protocol+" to "+ref, func(t *testing.T) {
				d := debugger{t, env.For(t), user.For(t), websockets}
				d.expectExec(ref)
				d.expectTerminal(ref)
				d.expectAttach(ref)
				d.expectCopy(pod)
				d.expectPortForward(ref)
			})
		}
	}
	t.Run("a program in a Pod", func(t *testing.T) {
		user := user.For(t)
		harness.Equal(t, "the log", user.Kubectl("exec", "deployment/web", "-c", "app", "--", "kubectl", "logs", "solo", "-c", "shaky"), "second run")
		_, err := user.TryKubectl("exec", "deployment/web", "-c", "app", "--", "kubectl", "exec", "solo", "-c", "app", "--", "true")
		harness.Refused(t, "its exec", err, "kcp does not allow you to create pods/exec")
	})
}

func expectLogs(t *testing.T, user *harness.Side, ref string) {
	harness.Equal(t, "the log", user.Kubectl("logs", ref, "-c", "shaky"), "second run")
	harness.Equal(t, "the previous log", user.Kubectl("logs", ref, "-c", "shaky", "--previous"), "first run")
	converse(t, user.Endpoint.Kubectl("--namespace=shop", "logs", ref, "-f", "--tail=0")).await("tick")
}

func expectHelmUpgrade(t *testing.T, env *harness.Env, kubeconfig string) {
	up := env.Place("chart")
	for _, step := range []struct{ verb, edition string }{{"install", "first"}, {"upgrade", "second"}} {
		_, err := lab.Output(env.Lab.Command(env.Lab.Bin("helm"), step.verb, "shop", "testdata/shop", "--no-hooks", "--namespace=chart",
			"--kubeconfig="+kubeconfig, fmt.Sprintf("--set=image=%s,edition=%s", lab.BusyboxImage, step.edition)))
		if err != nil {
			t.Fatal(err)
		}
	}
	// The patch has only the variable, so the image is lost unless it is merged.
	up.Expect("deployment/web", harness.Field(webEdition, "second"), harness.Field(".spec.template.spec.containers[0].image", lab.BusyboxImage))
	env.Mapped("chart").Await("deployment/web", harness.Contains(".spec.template.spec.containers[0].env[*].value", "second"))
}

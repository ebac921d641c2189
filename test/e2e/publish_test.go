package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// Publishing every API is costly, so all that needs the agent's default resources shares one workspace.
func TestDefaultResources(t *testing.T) {
	env := harness.New(t)
	env.StartAgent()

	for _, test := range []struct {
		name string
		run  func(*testing.T, *harness.Env)
	}{
		{"the SyncTarget describes the cluster", testSyncTarget},
		{"defaults are those of Kubernetes", testDefaults},
		{"kubectl makes workloads", testKubectlCreates},
		{"kubectl applies", testKubectlApplies},
		{"kubectl prunes", testKubectlPrunes},
		{"kubectl edits a Deployment", testKubectlEdits},
		{"each lives and dies", testEveryResource},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, env.For(t)) })
	}
}

func testSyncTarget(_ *testing.T, env *harness.Env) {
	checks := []harness.Check{
		harness.Condition("Ready", "True"),
		harness.Field(".status.clusterID", string(env.Down.Get("namespace/kube-system").GetUID())),
	}
	for _, r := range defaultResources {
		checks = append(checks, harness.ResourceReady(r.resource, "True"))
	}
	env.Up.Expect("synctarget/"+env.Target, checks...)
}

func testDefaults(_ *testing.T, env *harness.Env) {
	up := env.Up
	up.Apply(deployment("web", "web:1"))
	up.Expect("deployment/web",
		harness.Field(".spec.replicas", "1"),
		harness.Field(".spec.strategy.type", "RollingUpdate"),
		harness.Field(".spec.strategy.rollingUpdate.maxUnavailable", "25%"))

	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`)
	up.Expect("service/web", harness.Field(".spec.type", "ClusterIP"))

	up.Kubectl("create", "job", "once", "--image=job:1")
	up.Expect("job/once", harness.Field(".spec.backoffLimit", "6"))
}

func testKubectlPrunes(_ *testing.T, env *harness.Env) {
	up := env.Place("prune")
	const service = `{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {set: prune}}, spec: {ports: [{port: 80}]}}`
	up.Kubectl("apply", "-f", env.File("old.yaml", fmt.Sprintf(service, "old")))
	down := env.Mapped("prune")
	down.Await("service/old")

	up.Kubectl("apply", "--prune", "--selector=set=prune", "-f", env.File("new.yaml", fmt.Sprintf(service, "new")))
	down.Await("service/new")
	down.AwaitGone("service/old")
}

func testKubectlCreates(t *testing.T, env *harness.Env) {
	up := env.Place("create")
	up.Kubectl("create", "deployment", "web", "--image=web:1")
	up.Kubectl("expose", "deployment", "web", "--port=80")
	up.Kubectl("run", "idle", "--image=shell:1")
	up.Kubectl("run", "busy", "--image=shell:1")

	down := env.Mapped("create")
	down.Await("deployment/web")
	down.Await("service/web", harness.Field(".spec.selector.app", "web"))
	down.Await("pod/busy")

	harness.Includes(t, "get all", up.Kubectl("get", "all"), "deployment.apps/web", "service/web", "pod/idle")
	harness.Includes(t, "a list by short names", up.Kubectl("get", "deploy,svc,po", "-o", "name"),
		"deployment.apps/web", "service/web", "pod/idle")
	harness.Includes(t, "the table of Deployments", up.Kubectl("get", "deployments"), "READY", "UP-TO-DATE", "AVAILABLE", "AGE")

	down.SetStatus("pod/busy", `{phase: Running}`)
	up.Await("pod/busy", harness.Field(".status.phase", "Running"))
	harness.Equal(t, "the list of running Pods",
		up.Kubectl("get", "pods", "--field-selector=status.phase=Running", "-o", "name"), "pod/busy")
}

func testKubectlApplies(_ *testing.T, env *harness.Env) {
	up := env.Place("apply")
	for name, flag := range map[string]string{"client": "--server-side=false", "server": "--server-side=true"} {
		for _, replicas := range []string{"2", "3"} {
			manifest := strings.Replace(deployment(name, "web:1"), "selector:", "replicas: "+replicas+", selector:", 1)
			up.Kubectl("apply", flag, "-f", env.File("web.yaml", "---\n"+manifest))
			env.Mapped("apply").Await("deployment/"+name, harness.Field(".spec.replicas", replicas))
		}
	}
}

func testKubectlEdits(t *testing.T, env *harness.Env) {
	up := env.Place("edit")
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: "web:1"}, {name: proxy, image: "proxy:1"}]}`))
	down := env.Mapped("edit")

	up.Kubectl("scale", "deployment/web", "--replicas=3")
	down.Await("deployment/web", harness.Field(".spec.replicas", "3"))

	_, err := up.TryKubectl("set", "image", "deployment/web", "app=web:2")
	harness.Refused(t, "a patch of a list without the gateway", err, "unable to find api field")

	up.Kubectl("rollout", "restart", "deployment/web")
	restarted := down.Await("deployment/web",
		harness.Contains(".spec.template.metadata.annotations", "kubectl.kubernetes.io/restartedAt"),
		harness.Field(podTemplate+".containers[*].image", "web:1 proxy:1"))

	harness.Includes(t, "rollout status", up.Kubectl("rollout", "status", "deployment/web", "--watch=false"), "Waiting")
	down.SetStatus("deployment/web", fmt.Sprintf(
		`{observedGeneration: %d, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3}`, restarted.GetGeneration()))
	harness.Includes(t, "rollout status",
		up.Kubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String()), "successfully rolled out")
}

package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const imageOf = ".spec.template.spec.containers[0].image"

func configured(name, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
		spec: {containers: [{name: app, image: %q, envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: password}}]}]}}}}`, name, image)
}

func settings(value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: %q}}`, value)
}

// The canary is west, so that the stages' order is not that of the names.
func TestEditsGoInStages(t *testing.T) {
	const resources, web = "--resources=deployments", "deployment/web"
	f := newFleet(t)
	eastAgent := f.join(f.Env, resources)
	f.join(f.WithTarget("west"), resources)
	stages := func(soak string) {
		f.define("eu", "mode: Each, rollout: {stages: [{selector: {matchLabels: {name: west}}, soak: "+soak+"}]}", "east", "west")
	}
	stages("0s")
	up := f.use("shop", "eu")
	f.Up.Await("ns/shop", harness.Contains(placedOn, ","))
	canary, last := f.in("west", "shop"), f.in("east", "shop")
	release := func(ref, image string) {
		t.Helper()
		for _, cluster := range []*harness.Side{canary, last} {
			cluster.Await(ref, harness.Field(imageOf, image))
			showReady(cluster, ref, 1, "")
		}
		up.Kubectl("rollout", "status", ref, "--timeout=2m")
	}
	awaitRollout := func(text string) {
		t.Helper()
		f.Up.Await("placements/eu", harness.Contains(".status.rollout", text))
		f.AwaitIdle()
	}
	up.Kubectl("create", "secret", "generic", "password", "--from-literal=value=1")
	up.Apply(settings("1") + "\n---\n" + configured("web", "web:1"))
	release(web, "web:1")

	t.Log("an edit waits with its ConfigMap, also across a restart, while replicas and Secrets pass")
	canary.SetStatus(web, `{readyReplicas: 0, availableReplicas: 0}`)
	up.Apply(configured("web", "web:2") + "\n---\n" + settings("2"))
	canary.Await("configmap/settings", harness.Field(".data.value", "2"))
	eastAgent.Kill()
	eastAgent.Start()
	up.Kubectl("scale", web, "--replicas=2")
	up.Patch("secret/password", `stringData: {value: "2"}`)
	last.Await(web, harness.Field(replicasOf, "2"))
	last.Await("secret/password", harness.Field(".data.value", "Mg=="))
	awaitRollout("namespaces/shop is at stage 1 of 2: in west, deployments.apps/web has 0 of 2 ready")
	harness.Includes(t, "kubectl get placements", f.Up.Kubectl("get", "placements"), "ROLLOUT", "at stage 1 of 2")
	harness.Includes(t, "syncer status", f.status(), "Rollouts:", "namespaces/shop", "InProgress", "has 0 of 2 ready")
	last.Expect(web, harness.Field(imageOf, "web:1"))
	last.Expect("configmap/settings", harness.Field(".data.value", "1"))

	t.Log("it waits for the soak too")
	stages("1h")
	showReady(canary, web, 2, "")
	awaitRollout("it is healthy, and soaks until")
	last.Expect(web, harness.Field(imageOf, "web:1"))
	up.Kubectl("scale", web, "--replicas=1")
	canary.Await(web, harness.Field(replicasOf, "1"))
	stages("1s")
	release(web, "web:2")
	last.Expect("configmap/settings", harness.Field(".data.value", "2"))
	running := last.Get(web)

	t.Log("a failure halts it, and going back ends that with no soak")
	stages("1h")
	up.Apply(configured("web", "web:bad"))
	canary.Await(web, harness.Field(imageOf, "web:bad"))
	showFailed(canary, web)
	up.AwaitWarning(web, "its rollout is halted at stage 1 of 2: in west, deployments.apps/web has failed")
	up.Await(web, harness.Contains(".status.conditions[*].message", "The rollout is halted"))
	_, err := up.TryKubectl("rollout", "status", web, "--timeout=2m")
	harness.Refused(t, "rollout status", err, "exceeded its progress deadline")
	showReady(canary, web, 1, "")
	awaitRollout("is halted")
	last.Expect(web, harness.Field(imageOf, "web:2"))
	up.Apply(configured("web", "web:2"))
	release(web, "web:2")
	f.Up.Await("placements/eu", harness.Field(".status.rollout", ""))

	t.Log("a rename waits whole, and its rollback finds the old copy")
	rename := func() {
		up.Apply(configured("site", "web:3"))
		up.Delete(web)
		up.AwaitGone(web)
		canary.AwaitGone(web)
		awaitRollout("deployments.apps/site has 0 of 1 ready")
		last.Expect(web, stillIs(running), notBeingDeleted)
		last.ExpectAbsent("deployment/site")
	}
	rename()
	up.Apply(configured("web", "web:2"))
	up.Delete("deployment/site")
	release(web, "web:2")
	last.Expect(web, stillIs(running), notBeingDeleted)
	rename()
	eastAgent.Kill()
	eastAgent.Start()
	stages("0s")
	release("deployment/site", "web:3")
	last.AwaitGone(web)

	t.Log("the deletion of the whole unit passes at once")
	stages("1h")
	f.Up.Delete("ns/shop")
	last.AwaitGone("deployment/site")
	harness.Eventually(t, "no report is left", func() error {
		if left := f.Up.List("clusterreports"); len(left) > 0 {
			return fmt.Errorf("there is %s", left[0])
		}
		return nil
	})
}

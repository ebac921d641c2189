package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/test/harness"
)

var ownerless = harness.Field(".metadata.ownerReferences", "")

func graceIs(seconds string) harness.Check {
	return harness.Field(".metadata.deletionGracePeriodSeconds", seconds)
}

// bindPod gives a Pod a node that has no kubelet, so that it stays for as long as it is being deleted with a grace period.
func (s scenario) bindPod(name string) {
	s.down().Await("pod/" + name)
	s.down().Kubectl("create", "-f", s.env.File("binding.yaml",
		"---\n{apiVersion: v1, kind: Binding, metadata: {name: "+name+"}, target: {kind: Node, name: node-1}}"))
	s.up.Await("pod/"+name, harness.Field(".spec.nodeName", "node-1"))
}

// web makes the Deployment of a family, with its ReplicaSet web-default and the Pod web-a.
func (s scenario) web() family {
	s.up.Apply(deploymentWith("web", fmt.Sprintf(mirrorPodSpec, "default", "web:default")))
	f := family{s.up, s.down()}
	f.release("default")
	f.addPod("web-a", "default")
	return f
}

// tidySet makes a StatefulSet whose claims are to go with it, with a Pod and a claim.
func (s scenario) tidySet(name string) {
	set := strings.NewReplacer("db", name, "spec: {selector", "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}, selector")
	s.up.Apply(set.Replace(mirrorStatefulSet))
	f := family{s.up, s.down()}
	copied := f.down.Await("statefulset/"+name, harness.Field(".spec.persistentVolumeClaimRetentionPolicy", `{"whenDeleted":"Retain","whenScaled":"Delete"}`))
	f.addClaim("data-" + name + "-0")
	f.down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s-0, ownerReferences: %s}, spec: {containers: [{name: app, image: a}]}}`,
		name, controlledBy(copied)))
	f.up.Await("pod/" + name + "-0")
}

func TestDeletionsReachTheClusterWithTheirOptions(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartWebhookGateway()
	agent := env.StartAgent(gateway.AgentFlags("--resources=deployments,statefulsets,pods,jobs", "--mirror=pods,replicasets,persistentvolumeclaims")...)
	env.Up.AwaitServed("deployments.apps", "statefulsets.apps", "replicasets.apps", "jobs.batch", "pods", "persistentvolumeclaims")
	deletionsWhileTheAgentIsAway(scenario{t, env, env.Place("away")}, agent)

	through := env.Connect(gateway.Through(env.Up.Access))
	through.In("away").AwaitRefusal("Required value", "run", "invalid", "--image=a", "--dry-run=server", `--overrides={"spec": {"containers": [{"name": "a"}]}}`)
	runScenarios(t, env, map[string]func(scenario){
		"orphans stay":                   orphansStay,
		"the background waits for none":  backgroundWaitsForNoPod,
		"the foreground waits":           foregroundWaitsForThePods,
		"a grace period holds":           gracePeriodHolds,
		"claims go only with a deletion": claimsGoOnlyWithADeletion,
		"a second owner keeps a Pod":     secondOwnerKeepsAPod,
		"an orphan is adopted in place":  orphanIsAdoptedInPlace,
		"a name is free at once":         func(s scenario) { nameIsFreeAtOnce(s, through.For(s.T).In(s.up.Namespace)) },
	})
}

func deletionsWhileTheAgentIsAway(s scenario, agent *harness.Agent) {
	down := s.web().down
	s.tidySet("kept")
	s.tidySet("gone")
	s.tidySet("disowned")
	expectUntouched := awaitCopies(down, "pod/kept-0", "pvc/data-kept-0", "pod/disowned-0", "pvc/data-disowned-0")

	agent.Stop()
	s.up.Kubectl("delete", "statefulset/kept", "statefulset/disowned", "--cascade=orphan", "--wait=false")
	s.up.Delete("statefulset/gone")
	s.up.Delete("deployment/web")
	down.Delete("pod/gone-0") // Its mirror is then all that tells of the policy.
	// kcp's collector does this by itself for a custom kind, and then takes the finalizer orphan off.
	s.up.Patch("pod/disowned-0", `{metadata: {ownerReferences: null}}`)
	s.up.Await("statefulset/disowned", harness.Field(".metadata.finalizers[*]", "kcp-syncer.dev/east"))
	agent.Start()

	for _, ref := range []string{"statefulset/kept", "statefulset/disowned", "statefulset/gone", "deployment/web", "pod/web-a", "pod/gone-0", "pvc/data-gone-0"} {
		down.AwaitGone(ref)
		s.up.AwaitGone(ref)
	}
	s.up.Await("pod/kept-0", ownerless)
	expectUntouched()
}

func orphansStay(s scenario) {
	down := s.web().down
	s.up.Apply(strings.Replace(jobAround("owned", `containers: [{name: app, image: a}]`), "metadata: {", "metadata: {ownerReferences: "+controlledBy(s.up.Get("deployment/web"))+", ", 1))
	expectUntouched := awaitCopies(down, "replicaset/web-default", "pod/web-a", "job/owned")
	s.up.Kubectl("delete", "deployment/web", "--cascade=orphan")
	down.ExpectAbsent("deployment/web")
	s.up.Await("replicaset/web-default", ownerless)
	s.up.Expect("job/owned", ownerless)
	expectUntouched()

	s.up.Kubectl("delete", "replicaset/web-default", "--cascade=orphan")
	down.Await("pod/web-a", ownerless, harness.Field(".metadata.deletionTimestamp", ""))
	down.SetStatus("pod/web-a", `{message: alive}`)
	s.up.Await("pod/web-a", ownerless, harness.Field(".status.message", "alive"))

	s.up.Delete("pod/web-a")
	down.AwaitGone("pod/web-a")
}

func backgroundWaitsForNoPod(s scenario) {
	down := s.web().down
	s.bindPod("web-a")
	s.up.Delete("deployment/web")
	s.up.AwaitGone("deployment/web")
	down.Await("pod/web-a", graceIs("30"))
	down.SetStatus("pod/web-a", `{message: stopping}`)
	s.up.Await("pod/web-a", beingDeleted, harness.Field(".status.message", "stopping"))

	down.Kubectl("delete", "pod/web-a", "--force", "--grace-period=0")
	s.up.AwaitGone("pod/web-a")
}

func foregroundWaitsForThePods(s scenario) {
	down := s.web().down
	for ref, owner := range map[string]string{"replicaset/web-default": "deployment/web", "pod/web-a": "replicaset/web-default"} {
		down.Patch(ref, "{metadata: {ownerReferences: "+strings.Replace(controlledBy(down.Get(owner)), "controller:", "blockOwnerDeletion: true, controller:", 1)+"}}")
	}
	s.bindPod("web-a")
	s.up.Kubectl("delete", "deployment/web", "--cascade=foreground", "--wait=false")
	down.Await("pod/web-a", graceIs("30"))
	s.up.Await("pod/web-a", beingDeleted)
	s.settle("settled")
	s.up.Expect("deployment/web", beingDeleted)

	down.Kubectl("delete", "pod/web-a", "--force", "--grace-period=0")
	s.up.AwaitGone("deployment/web")
}

func gracePeriodHolds(s scenario) {
	down := s.web().down
	s.up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: app, image: a}]}}`)
	s.up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: refused}, spec: {containers: [{name: app, image: a}]}}`)
	s.bindPod("refused")
	s.up.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: no-force}, webhooks: [{
  name: no-force.example.com, clientConfig: {url: "` + s.env.KCP.URL + `"}, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}],
  matchConditions: [{name: forced, expression: "request.name == 'refused' && has(request.options.gracePeriodSeconds)"}]}]}`)
	s.up.AwaitRefusal("no-force", "delete", "pod/refused", "--grace-period=0", "--force", "--dry-run=server")
	s.up.AwaitRefusal("no-force", "delete", "pod/refused", "--grace-period=0", "--force")
	s.up.Delete("pod/refused")
	down.Await("pod/refused", graceIs("30"))

	for _, name := range []string{"bare", "web-a"} {
		ref := "pod/" + name
		s.bindPod(name)
		s.up.Kubectl("delete", ref, "--grace-period=900", "--wait=false")
		down.Await(ref, graceIs("900"))
		s.up.Kubectl("delete", ref, "--grace-period=600", "--wait=false")
		down.Await(ref, graceIs("600"))
		s.up.Kubectl("delete", ref, "--grace-period=0", "--force", "--wait=false")
		down.AwaitGone(ref)
		s.up.AwaitGone(ref)
	}
}

func claimsGoOnlyWithADeletion(s scenario) {
	for _, name := range []string{"deleted", "saved", "orphaned", "stopped"} {
		s.tidySet(name)
	}
	down := s.down()
	expectUntouched := awaitCopies(down, "pvc/data-saved-0", "pvc/data-orphaned-0", "pvc/data-stopped-0")
	addFinalizer(s.up, "pvc/data-saved-0", backup)
	// This cluster has no controller for whenScaled, so the claim outlasts its Pod as it would under Retain.
	s.up.Kubectl("scale", "statefulset/deleted", "--replicas=0")
	down.Await("statefulset/deleted", harness.Field(".spec.replicas", "0"))
	s.up.Kubectl("delete", "statefulset/deleted", "statefulset/saved")
	s.up.Kubectl("delete", "statefulset/orphaned", "--cascade=orphan")
	s.up.Kubectl("label", "statefulset/stopped", "kcp-syncer.dev/target=")

	down.AwaitGone("pvc/data-deleted-0")
	s.up.AwaitGone("pvc/data-deleted-0")
	down.Await("pvc/data-stopped-0", harness.Field(retainedMark, "east"))
	expectUntouched()
	removeFinalizer(s.up, "pvc/data-saved-0", backup)
	down.AwaitGone("pvc/data-saved-0")
}

func secondOwnerKeepsAPod(s scenario) {
	f := s.web()
	f.addPod("web-b", "default")
	s.up.Apply(configMapOf("keeper", "x"))
	keeper := string(s.up.Get("configmap/keeper").GetUID())
	s.up.Kubectl("patch", "pod/web-a", "--type=json", "--patch",
		`[{"op": "add", "path": "/metadata/ownerReferences/-", "value": {"apiVersion": "v1", "kind": "ConfigMap", "name": "keeper", "uid": "`+keeper+`"}}]`)
	f.down.Patch("pod/web-a", `{metadata: {labels: {shown: again}}}`)
	s.up.Await("pod/web-a", harness.Field(".metadata.labels.shown", "again"), harness.Contains(".metadata.ownerReferences[*].uid", keeper))
	kept := stillIs(f.down.Get("pod/web-a"))

	s.up.Kubectl("delete", "deployment/web", "--cascade=foreground")
	f.down.AwaitGone("pod/web-b")
	f.down.Await("pod/web-a", kept, ownerless)
	s.up.Await("pod/web-a", harness.Field(".metadata.ownerReferences[*].uid", keeper), harness.Field(".metadata.deletionTimestamp", ""))

	s.up.Delete("configmap/keeper")
	f.down.AwaitGone("pod/web-a")
}

func orphanIsAdoptedInPlace(s scenario) {
	down := s.web().down
	expectUntouched := awaitCopies(down, "deployment/web", "pod/web-a")
	// The precondition fails if the agent has put its finalizer back in between.
	loseOriginal := func() {
		harness.Eventually(s.T, "the original is gone without its copy", func() error {
			web := s.up.Patch("deployment/web", `{metadata: {finalizers: null}}`)
			return s.up.Dynamic.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}).Namespace(s.up.Namespace).
				Delete(s.Context(), "web", *metav1.NewRVDeletionPrecondition(web.GetResourceVersion()))
		})
	}
	manifest := deploymentWith("web", fmt.Sprintf(mirrorPodSpec, "default", "web:default"))
	loseOriginal()
	s.up.Apply(manifest)
	second := s.up.Await("deployment/web")
	adopted := down.Await("deployment/web", harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-uid`, string(second.GetUID())))
	s.up.Await("replicaset/web-default", harness.Field(".metadata.ownerReferences[*].uid", string(second.GetUID())))
	expectUntouched()

	loseOriginal()
	s.up.Apply(strings.ReplaceAll(manifest, `app: "web"`, "app: other"))
	down.Await("deployment/web", harness.Replaces(adopted), harness.Field(".spec.selector.matchLabels.app", "other"))
}

// This is what Helm does with the Job of a hook.
func nameIsFreeAtOnce(s scenario, through *harness.Side) {
	for round := range 4 {
		image := fmt.Sprint("migrate:", round)
		through.Apply(jobAround("hook", `containers: [{name: app, image: "`+image+`"}]`))
		s.down().Await("job/hook", harness.Field(".spec.template.spec.containers[0].image", image))
		if jobs := through.Dynamic.Resource(schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}); round%2 == 0 {
			through.Delete("job/hook")
		} else {
			s.must(jobs.Namespace(through.Namespace).DeleteCollection(s.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		}
		through.ExpectAbsent("job/hook")
	}
}

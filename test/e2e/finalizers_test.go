package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const backup = "example.com/backup"

func addFinalizer(side *harness.Side, ref, finalizer string) {
	side.Kubectl("patch", ref, "--type=json", "--patch", fmt.Sprintf(`[{"op": "add", "path": "/metadata/finalizers/-", "value": %q}]`, finalizer))
}

func removeFinalizer(side *harness.Side, ref, finalizer string) {
	i := slices.Index(side.Get(ref).GetFinalizers(), finalizer)
	side.Kubectl("patch", ref, "--type=json", "--patch", fmt.Sprintf(`[{"op": "remove", "path": "/metadata/finalizers/%d"}]`, i))
}

func withFinalizer(manifest, finalizer string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {finalizers: ["+finalizer+"], ", 1)
}

func TestCopiesLastUntilOthersFinalizersAreOff(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,statefulsets,jobs,pods,persistentvolumeclaims", "--mirror=persistentvolumeclaims", noGrace)
	runScenarios(t, env, map[string]func(scenario){
		"every kind waits":             everyKindAwaitsFinalizers,
		"a Namespace waits":            namespaceAwaitsFinalizers,
		"what would never end is over": someFinalizersHoldNothing,
	})
}

// keptByBackup makes an object of each sort with that finalizer, and returns them once they are in the cluster.
func (s scenario) keptByBackup() []string {
	for _, manifest := range []string{
		claimNamed("data"), configMapOf("settings", "x"), deploymentReading("web", "settings"), jobAround("once", `containers: [{name: app, image: a}]`),
	} {
		s.up.Apply(withFinalizer(manifest, backup))
	}
	s.up.Apply(mirrorStatefulSet)
	s.down().Await("statefulset/db")
	family{s.up, s.down()}.addClaim("data-db-0")
	addFinalizer(s.up, "pvc/data-db-0", backup)
	bindToVolume(s.down(), "data")
	return []string{"configmap/settings", "deployment/web", "job/once", "pvc/data", "pvc/data-db-0"}
}

func everyKindAwaitsFinalizers(s scenario) {
	refs := s.keptByBackup()
	down := s.down()
	expectUntouched := awaitCopies(down, refs...)
	for _, ref := range refs {
		s.up.Delete(ref)
	}
	s.awaitCollection("later")
	s.settle("settled")
	expectUntouched()
	down.SetStatus("deployment/web", `{replicas: 4}`)
	s.up.Await("deployment/web", harness.Field(".status.replicas", "4"))

	for _, ref := range refs {
		removeFinalizer(s.up, ref, backup)
		down.AwaitGone(ref)
		s.up.AwaitGone(ref)
	}
}

func namespaceAwaitsFinalizers(s scenario) {
	refs := s.keptByBackup()
	down := s.down()
	expectUntouched := awaitCopies(down, append(refs, "ns/"+down.Namespace)...)
	s.env.Up.Delete("ns/" + s.up.Namespace)
	s.up.AwaitGone("statefulset/db")
	for _, ref := range refs {
		s.up.Await(ref, beingDeleted)
	}
	s.env.AwaitIdle()
	expectUntouched()

	for _, ref := range refs {
		removeFinalizer(s.up, ref, backup)
	}
	s.env.Up.AwaitGone("ns/" + s.up.Namespace)
	s.env.Down.AwaitGone("ns/" + down.Namespace)
}

func someFinalizersHoldNothing(s scenario) {
	s.up.Apply(withFinalizer(`{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: app, image: a}]}}`, backup))
	s.up.Apply(withFinalizer(claimNamed("exported"), "kubernetes.io/pvc-protection"))
	s.up.Apply(withFinalizer(deployment("evicted", "a"), backup))
	s.up.Apply(deployment("foreground", "a"))
	down, refs := s.down(), []string{"pod/bare", "pvc/exported", "deployment/evicted", "deployment/foreground"}
	awaitCopies(down, refs...)

	for _, ref := range refs[:3] {
		s.up.Delete(ref)
	}
	s.up.Kubectl("delete", "deployment/foreground", "--cascade=foreground", "--wait=false")
	s.up.Kubectl("label", "deployment/evicted", "kcp-syncer.dev/target=")
	for _, ref := range refs {
		down.AwaitGone(ref)
	}
	s.up.AwaitGone("pvc/exported")
	s.up.Await("pod/bare", harness.Field(".metadata.finalizers[*]", backup))
}

func TestDrainWaitsForNoFinalizerAndKeepsTheData(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,persistentvolumeclaims")
	up := env.Place("shop")
	up.Apply(withFinalizer(claimNamed("data"), backup) + "\n---\n" + withFinalizer(deployment("web", "a"), backup))
	down := env.Mapped("shop")
	claim := bindToVolume(down, "data")
	down.Await("deployment/web")
	env.Up.Delete("ns/shop")
	up.Await("pvc/data", beingDeleted)

	acceptUnregister(t, env, []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig})
	down.ExpectAbsent("deployment/web")
	down.Expect("pvc/data", stillIs(claim), harness.Field(retainedMark, "east"))
}

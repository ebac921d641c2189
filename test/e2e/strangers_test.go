package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// The cluster's operator has put objects of its own into the workspace's namespaces.
func TestWorkspaceHasNoHoldOnOperatorsObjects(t *testing.T) {
	env := harness.New(t)
	env.StartAgent(mirrorParents, mirrorKinds)
	runScenarios(t, env, map[string]func(scenario){
		"a mirror of a claim":          mirrorOfOperatorsClaim,
		"mirrors of a Pod and its set": mirrorsOfOperatorsPod,
		"a StatefulSet of a fit name":  statefulSetNamedForOperatorsClaim,
	})
}

// posingAs returns a manifest with the marks of a mirror of an object in the cluster.
func posingAs(manifest string, theirs harness.Object, more ...string) string {
	return strings.Replace(manifest, "metadata: {", fmt.Sprintf(
		`metadata: {labels: {kcp-syncer.dev/target: ""}, annotations: {kcp-syncer.dev/mirror: "east/%s/%s"}, finalizers: [%s], `,
		theirs.GetName(), theirs.GetUID(), strings.Join(append(more, "kcp-syncer.dev/east"), ", ")), 1)
}

func mirrorOfOperatorsClaim(s scenario) {
	down := s.down()
	down.Apply(claimNamed("audit"))
	theirs := bindToVolume(down, "audit")
	s.up.Apply(posingAs(claimNamed("audit"), theirs))
	s.settle("before")
	s.up.Expect("pvc/audit", harness.Field(".spec.volumeName", ""))
	s.up.AwaitWarning("pvc/audit", "OriginUnproven")

	s.up.Delete("pvc/audit")
	s.up.AwaitGone("pvc/audit")
	down.Expect("pvc/audit", harness.Field(".metadata.resourceVersion", theirs.GetResourceVersion()))
}

func mirrorsOfOperatorsPod(s scenario) {
	const set = `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: audit}, spec: {` + serverTemplate + `}}`
	down := s.down()
	down.Apply(set)
	theirSet := down.Get("replicaset/audit")
	down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: audit, ownerReferences: ` + controlledBy(theirSet) + `}, spec: {containers: [{name: app, image: theirs}]}}`)
	theirs := down.Get("pod/audit")

	// The second finalizer keeps the agent from clearing them away.
	s.up.Apply(posingAs(set, theirSet, backup))
	s.up.Apply(posingAs(`{apiVersion: v1, kind: Pod, metadata: {name: audit}, spec: {containers: [{name: app, image: a}]}}`, theirs, backup))
	s.up.Delete("pod/audit")
	s.settle("later")
	s.up.Expect("pod/audit", harness.Field(".spec.containers[0].image", "a"))
	down.Expect("pod/audit", stillIs(theirs))
}

func statefulSetNamedForOperatorsClaim(s scenario) {
	down := s.down()
	down.Apply(claimNamed("data-db-0"))
	theirs := bindToVolume(down, "data-db-0")
	harness.Eventually(s.T, "the cluster's clock has moved on", func() error {
		now := down.Kubectl("create", "configmap", "clock", "--dry-run=server", "-o", "jsonpath={.metadata.creationTimestamp}")
		if now == theirs.Field(".metadata.creationTimestamp") {
			return errors.New("it is still " + now)
		}
		return nil
	})
	s.up.Apply(mirrorStatefulSet)
	down.Await("statefulset/db")
	family{s.up, down}.addClaim("data-db-1")
	s.settle("later")
	s.up.ExpectAbsent("pvc/data-db-0")

	s.env.WithTarget("").Place(s.up.Namespace)
	down.Await("ns/"+down.Namespace, harness.Field(retainedMark, "east"))
	down.Expect("pvc/data-db-1", harness.Field(retainedMark, "east"))
	down.Expect("pvc/data-db-0", harness.Field(".metadata.resourceVersion", theirs.GetResourceVersion()))
}

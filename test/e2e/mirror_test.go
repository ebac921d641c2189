package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	mirrorParents = "--resources=deployments,statefulsets,pods"
	mirrorKinds   = "--mirror=pods,replicasets,persistentvolumeclaims,events"
	// mirrorPodSpec has parts that the agent replaces, besides those that it adds. It takes an account and an image.
	mirrorPodSpec = `{serviceAccountName: %s, containers: [{name: app, image: %q,
  env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]}]}`
	mirrorStatefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: a}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`
)

// family is a namespace with a Deployment and a StatefulSet, for which the test acts as the cluster's controllers.
type family struct {
	up, down *harness.Side
}

func foundFamily(env *harness.Env, namespace string) family {
	up := env.Place(namespace)
	up.Apply(accountNamed("first") + "\n---\n" + accountNamed("second") + "\n---\n" + mirrorStatefulSet)
	f := family{up, env.Mapped(namespace)}
	f.release("first")
	f.addPod("web-first-a", "first")
	f.down.Await("statefulset/db")
	f.addClaim("data-db-0")
	return f
}

func (f family) in(t *testing.T) family { return family{f.up.For(t), f.down.For(t)} }

func controlledBy(o harness.Object) string {
	return fmt.Sprintf(`[{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}]`, o.GetAPIVersion(), o.GetKind(), o.GetName(), o.GetUID())
}

// release changes the Deployment's template, and makes the ReplicaSet for it.
func (f family) release(name string) {
	f.up.Apply(deploymentWith("web", fmt.Sprintf(mirrorPodSpec, name, "web:"+name)))
	copied := f.down.Await("deployment/web", harness.Field(".spec.template.spec.containers[0].image", "web:"+name))
	annotations, _ := json.Marshal(copied.GetAnnotations()) // Strings always have a JSON form.
	f.down.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet,
  metadata: {name: web-%[1]s, labels: &labels {app: web, pod-template-hash: %[1]s}, annotations: %[2]s, ownerReferences: %[3]s},
  spec: {selector: {matchLabels: *labels}, template: {metadata: {labels: *labels}, spec: %[4]s}}}`,
		name, annotations, controlledBy(copied), copied.Field(".spec.template.spec")))
	f.up.Await("replicaset/web-" + name)
}

func (f family) addPod(name, release string) {
	set := f.down.Get("replicaset/web-" + release)
	f.down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: %s, ownerReferences: %s}, spec: %s}`,
		name, set.Field(".spec.template.metadata.labels"), controlledBy(set), set.Field(".spec.template.spec")))
	f.down.SetStatus("pod/"+name, `{phase: Running}`)
	f.up.Await("pod/"+name, harness.Field(".status.phase", "Running"))
}

func (f family) addClaim(name string) {
	f.down.Apply(claimNamed(name))
	bindToVolume(f.down, name)
	f.up.Await("pvc/"+name, harness.Field(".status.phase", "Bound"))
}

func TestMirrorsShowWhatWorkloadsMake(t *testing.T) {
	env := harness.New(t)
	upstream, cluster := env.Record(env.Up), env.Record(env.Down)
	agent := env.StartAgent(mirrorParents, mirrorKinds, "--from-kubeconfig="+upstream.Kubeconfig, "--to-kubeconfig="+cluster.Kubeconfig)
	f := foundFamily(env, "shop")

	t.Run("owners", func(t *testing.T) { expectMirrorOwners(f.in(t)) })
	t.Run("templates", func(t *testing.T) { expectMirrorTemplates(t, f.in(t)) })
	t.Run("edits", func(t *testing.T) { expectMirrorEdits(env.For(t), f.in(t)) })
	t.Run("Events", func(t *testing.T) { expectRelayedEvents(t, f.in(t)) })
	t.Run("a restart writes nothing", func(t *testing.T) {
		agent.Stop()
		upstream.Reset()
		cluster.Reset()
		agent.Start()
		roundTrip(env.For(t), "shop", "later")
		for _, write := range append(upstream.Writes(), cluster.Writes()...) {
			if path := write.URL.Path; strings.Contains(path, "shop/") && !strings.Contains(path, "/deployments/later") && !strings.Contains(path, "default") {
				t.Errorf("needless write: %s", write)
			}
		}
	})
	t.Run("deletion", func(t *testing.T) { expectMirrorDeletions(f.in(t)) })
}

func expectMirrorOwners(f family) {
	f.down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: stranger}, spec: {containers: [{name: app, image: a}]}}`)
	f.down.Apply(claimNamed("scratch"))
	f.addPod("web-first-b", "first")
	f.addClaim("data-db-1")
	f.up.ExpectAbsent("pod/stranger")
	f.up.ExpectAbsent("pvc/scratch")

	const owner = ".metadata.ownerReferences[*].uid"
	set := f.up.Expect("replicaset/web-first", harness.Field(owner, string(f.up.Get("deployment/web").GetUID())))
	f.up.Expect("pod/web-first-a", harness.Field(owner, string(set.GetUID())), harness.Field(".metadata.labels.app", "web"))
	f.up.Expect("pvc/data-db-0", harness.Field(owner, ""))
}

func expectMirrorTemplates(t *testing.T, f family) {
	const spec = ".spec.template.spec"
	first := f.up.Get("deployment/web").Field(spec)
	f.release("second")
	f.up.Await("replicaset/web-second", harness.Field(spec, f.up.Get("deployment/web").Field(spec)))
	f.down.Patch("replicaset/web-first", `spec: {replicas: 0}`)
	f.up.Await("replicaset/web-first", harness.Field(".spec.replicas", "0"), harness.Field(spec, first))

	f.addPod("web-first-c", "first")
	pod := f.up.Expect("pod/web-first-c", harness.Field(".spec.serviceAccountName", "first"), harness.Field(".spec.volumes", ""),
		harness.Field(".spec.containers[*].env[*].name", "NS"), harness.Field(".spec.containers[*].volumeMounts", ""))
	if strings.Contains(pod.String(), f.down.Namespace) {
		t.Errorf("the mirror names the cluster's namespace:\n%s", pod)
	}
}

func expectMirrorEdits(env *harness.Env, f family) {
	const pod = "pod/web-first-a"
	f.up.Patch(pod, `metadata: {labels: {role: primary, kcp-syncer.dev/target: east}, annotations: {note: one}}`)
	f.down.Await(pod, harness.Field(".metadata.labels.role", "primary"), harness.Field(".metadata.annotations.note", "one"))
	f.up.Await(pod, harness.Field(".metadata.labels.role", "primary"), harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, ""))
	f.up.Patch(pod, `metadata: {labels: {role: null}}`)
	f.down.Await(pod, harness.Field(".metadata.labels.role", ""), harness.Field(".metadata.annotations.note", "one"))

	// A controller that records all annotations in one of its own, as Kopf does, must come to rest.
	const stamp = `.metadata.annotations.kcp-syncer\.dev/applied`
	env.AwaitIdle()
	before := f.up.Get(pod).Field(stamp)
	f.up.Patch(pod, `metadata: {annotations: {record: "`+before+`"}}`)
	f.down.Await(pod, harness.Field(".metadata.annotations.record", before))
	env.AwaitIdle()
	f.up.Expect(pod, harness.Field(stamp, before))
	f.down.Patch(pod, `metadata: {annotations: {record: other}}`)
	f.up.Await(pod, harness.Field(".metadata.annotations.record", "other"))

	f.up.Patch(pod, `spec: {restartPolicy: Never}`)
	f.up.AwaitWarning(pod, "was undone, since the real object cannot take it")
	f.up.Await(pod, harness.Field(".spec.restartPolicy", "Always"))
	f.up.Patch("pvc/data-db-0", `spec: {resources: {requests: {storage: 1Mi}}}`)
	f.up.AwaitWarning("pvc/data-db-0", "the cluster refused it")
	f.up.Await("pvc/data-db-0", harness.Field(".spec.resources.requests.storage", "1Gi"))
}

func expectRelayedEvents(t *testing.T, f family) {
	const event = `{apiVersion: v1, kind: Event, metadata: {name: pull}, type: Warning, reason: Failed, message: "no image for %[1]s/web",
  count: %[3]d, lastTimestamp: "2020-01-01T00:00:00Z", involvedObject: {apiVersion: v1, kind: Pod, namespace: %[1]s, name: web-first-a, uid: %[2]q}}`
	uid := f.down.Get("pod/web-first-a").GetUID()
	f.down.Apply(fmt.Sprintf(event, f.down.Namespace, uid, 1))
	shown := f.up.AwaitWarning("pod/web-first-a", "no image for shop/web")
	f.down.Apply(fmt.Sprintf(event, f.down.Namespace, uid, 2))
	f.up.Await("event/"+shown.GetName(), harness.Field(".count", "2"))
	harness.Includes(t, "the description", f.up.Kubectl("describe", "pod/web-first-a"), "no image for shop/web", "ReplicaSet/web-first")
}

func expectMirrorDeletions(f family) {
	for _, ref := range []string{"pod/web-first-a", "pvc/data-db-1"} {
		letGo := holdBack(f.down, ref)
		f.up.Delete(ref)
		f.down.Await(ref, beingDeleted)
		f.up.Expect(ref)
		letGo()
		f.up.AwaitGone(ref)
	}
	f.down.Delete("pod/web-first-b")
	f.up.AwaitGone("pod/web-first-b")

	claim := f.down.Get("pvc/data-db-0")
	f.up.Delete("statefulset/db")
	f.up.Delete("deployment/web")
	for _, ref := range []string{"statefulset/db", "deployment/web", "replicaset/web-first", "pod/web-first-c"} {
		f.up.AwaitGone(ref)
	}
	f.down.Expect("pvc/data-db-0", stillIs(claim))
	f.up.Delete("pvc/data-db-0")
	f.down.AwaitGone("pvc/data-db-0")
}

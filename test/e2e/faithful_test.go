package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/test/harness"
)

// TestSameAsInTheCluster takes each kind through its life twice, through kcp and in the cluster, and compares
// what the cluster holds after each step.
func TestSameAsInTheCluster(t *testing.T) {
	env := harness.New(t)
	env.StartAgent()
	env.Place("faithful").Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: first, labels: {kcp-syncer.dev/target: east}}}`)
	copies := env.Mapped("faithful")
	plain := copies.Namespace + "-plain"
	env.Down.Kubectl("create", "namespace", plain)
	env.Down.In(plain).Await("serviceaccount/default")
	env.Down.Apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: faithful},
  provisioner: example.com/none, allowVolumeExpansion: true}`)

	for _, l := range kindLives {
		t.Run(l.kind, func(t *testing.T) {
			t.Parallel()
			twins := twinObjects{
				t: t, life: l, ref: l.kind + "/" + strings.ToLower(l.kind),
				up: env.Up.In("faithful").For(t), copies: copies.For(t), plain: env.Down.In(plain).For(t),
			}
			twins.create()
			for _, edit := range slices.Concat(metadataEdits, l.edits) {
				twins.edit(edit)
			}
			twins.editInVain()
			twins.delete()
		})
	}
}

// twinObjects are an original with its copy, and the object that the same steps make in the cluster.
type twinObjects struct {
	t                 *testing.T
	life              kindLife
	ref               string
	up, copies, plain *harness.Side
}

func (w twinObjects) create() {
	manifest := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {team: shop}}, spec: {%s}}`,
		w.life.apiVersion, w.life.kind, strings.ToLower(w.life.kind), w.life.spec)
	w.plain.Apply(w.spellFor(w.plain, manifest))
	w.up.Apply(w.spellFor(w.up, manifest))
	w.awaitSame("creation")
	if w.life.status != "" {
		w.plain.SetStatus(w.ref, w.life.status)
		w.copies.SetStatus(w.ref, w.life.status)
	}
}

func (w twinObjects) edit(patch string) {
	before := w.essence(w.plain.Get(w.ref))
	w.patch(w.plain, patch)
	if cmp.Equal(before, w.essence(w.plain.Get(w.ref))) {
		w.t.Fatalf("the edit %s changes nothing", patch)
	}
	w.patch(w.up, patch)
	w.awaitSame(patch)
}

func (w twinObjects) patch(side *harness.Side, patch string) {
	if patch = w.spellFor(side, patch); strings.HasPrefix(patch, "[") {
		side.Kubectl("patch", w.ref, "--type=json", "--patch="+patch)
	} else {
		side.Patch(w.ref, patch)
	}
}

// spellFor puts the twin's namespace in the cluster for NAMESPACE, since the two may not share a host.
func (w twinObjects) spellFor(side *harness.Side, text string) string {
	if side == w.up {
		side = w.copies
	}
	return strings.ReplaceAll(text, "NAMESPACE", side.Namespace)
}

// editInVain shows that an edit which the cluster refuses at once comes back as an Event, and changes nothing.
func (w twinObjects) editInVain() {
	patch, err := yaml.YAMLToJSON([]byte(w.life.refused))
	if err != nil {
		w.t.Fatal(err)
	}
	_, err = w.plain.TryKubectl("patch", w.ref, "--type=merge", "--patch="+string(patch))
	harness.Refused(w.t, w.life.refused, err, w.life.because)
	w.up.Patch(w.ref, w.life.refused)
	w.up.AwaitWarning(w.ref, w.life.because)
	w.awaitSame(w.life.refused)
}

func (w twinObjects) delete() {
	w.plain.Delete(w.ref)
	w.up.Delete(w.ref)
	for _, side := range []*harness.Side{w.plain, w.copies, w.up} {
		side.AwaitGone(w.ref)
	}
}

func (w twinObjects) awaitSame(step string) {
	w.t.Helper()
	harness.Eventually(w.t, "the two are the same after "+step, func() error {
		copied, err := w.copies.TryGet(w.ref)
		if err != nil {
			return err
		}
		if diff := cmp.Diff(w.essence(w.plain.Get(w.ref)), w.essence(copied)); diff != "" {
			return fmt.Errorf("(-plain +copy)\n%s", diff)
		}
		return nil
	})
}

// essence leaves out the status, what no two objects share, and the agent's marks and injection.
func (w twinObjects) essence(o harness.Object) map[string]any {
	essence := o.DeepCopy()
	if err := yaml.Unmarshal([]byte(strings.NewReplacer(string(o.GetUID()), "UID", o.GetNamespace(), "NAMESPACE").Replace(o.String())), &essence.Object); err != nil {
		w.t.Fatal(err)
	}
	delete(essence.Object, "status")
	for _, name := range []string{"namespace", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(essence.Object, "metadata", name)
	}
	for _, path := range w.life.allocated {
		path.Visit(essence.Object, func(parent map[string]any, key string) {
			if parent[key] != nil {
				parent[key] = "allocated"
			}
		})
	}
	removeAgentMarks(essence)
	if w.life.podSpec != "" {
		for _, spec := range w.life.podSpec.Values(essence.Object) {
			removeCredentials(spec.(map[string]any))
		}
	}
	return essence.Object
}

func removeAgentMarks(o *unstructured.Unstructured) {
	without := func(pairs map[string]string, names ...string) map[string]string {
		kept := map[string]string{}
		maps.Copy(kept, pairs)
		for _, name := range names {
			delete(kept, "kcp-syncer.dev/"+name)
		}
		return kept
	}
	o.SetLabels(without(o.GetLabels(), "origin"))
	o.SetAnnotations(without(o.GetAnnotations(), "applied", "shared", "upstream-uid", "upstream-generation"))
	o.SetFinalizers(append([]string{}, slices.DeleteFunc(o.GetFinalizers(), func(f string) bool { return f == "kcp-syncer.dev/east" })...))
}

// removeCredentials takes out upstream's, and those that admission gives to a plain Pod in their place.
func removeCredentials(podSpec map[string]any) {
	remove := func(list field.Path, starts ...string) {
		list.Visit(podSpec, func(parent map[string]any, key string) {
			items, _ := parent[key].([]any)
			parent[key] = append([]any{}, slices.DeleteFunc(items, func(item any) bool {
				name := item.(map[string]any)["name"].(string)
				return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
			})...)
		})
	}
	delete(podSpec, "automountServiceAccountToken")
	remove("volumes", "kcp-syncer-identity", "kube-api-access-")
	for _, containers := range []field.Path{"containers", "initContainers"} {
		remove(containers+"[*].volumeMounts", "kcp-syncer-identity", "kube-api-access-")
		remove(containers+"[*].env", "KUBERNETES_SERVICE_", "KUBERNETES_PORT")
	}
}

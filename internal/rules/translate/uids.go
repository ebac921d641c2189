package translate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// UIDs leads from the UID of an object in the cluster to that of its original or mirror. The second is empty for a mirror that
// is about to be made.
type UIDs map[types.UID]types.UID

// Up returns an object of the cluster with upstream's UIDs in its UIDFields. Other values stay, such as those of a manual selector.
func (u UIDs) Up(kind kinds.Kind, obj *unstructured.Unstructured) *unstructured.Unstructured {
	shown := obj
	for _, path := range kind.UIDFields {
		other, known := u[types.UID(path.Text(obj.Object))]
		if !known || path.Text(obj.Object) == "" {
			continue
		}
		if shown == obj {
			shown = obj.DeepCopy()
		}
		if other == "" {
			path.Prune(shown.Object)
		} else {
			path.Visit(shown.Object, func(parent map[string]any, key string) { parent[key] = string(other) })
		}
	}
	return shown
}

// Down is the reverse of Up.
func (u UIDs) Down(kind kinds.Kind, obj *unstructured.Unstructured) *unstructured.Unstructured {
	reverse := make(UIDs, len(u))
	for cluster, upstream := range u {
		reverse[upstream] = cluster
	}
	return reverse.Up(kind, obj)
}

// AppliedUIDs returns the pairs by which the agent has made a mirror, given the part of it that is still as it was applied. They
// are all that is left to go by when the child's controller is gone.
func AppliedUIDs(kind kinds.Kind, child *unstructured.Unstructured, applied map[string]any) UIDs {
	uids := UIDs{}
	for _, path := range kind.UIDFields {
		if cluster, upstream := path.Text(child.Object), path.Text(applied); cluster != "" && upstream != "" {
			uids[types.UID(cluster)] = types.UID(upstream)
		}
	}
	return uids
}

// Referents lists what the ObjectReferences of an object in the cluster name.
func Referents(kind kinds.Kind, obj *unstructured.Unstructured) (refs []corev1.ObjectReference) {
	for _, path := range kind.ObjectReferences {
		for _, value := range path.Values(obj.Object) {
			fields, _ := value.(map[string]any)
			refs = append(refs, referent(fields))
		}
	}
	return refs
}

// StatusReferents lists what the StatusReferences in a status name.
func StatusReferents(kind kinds.Kind, status map[string]any) (refs []corev1.ObjectReference) {
	for _, fields := range kind.StatusReferences.Maps(status) {
		refs = append(refs, referent(fields))
	}
	return refs
}

func referent(ref map[string]any) corev1.ObjectReference {
	text := func(key field.Path) string { return key.Text(ref) }
	return corev1.ObjectReference{APIVersion: cmp.Or(text("apiVersion"), "v1"), Kind: text("kind"), Name: text("name"), UID: types.UID(text("uid"))}
}

// RetargetStatus changes the StatusReferences in a status to name upstream's objects.
func (u UIDs) RetargetStatus(kind kinds.Kind, status map[string]any, namespace string) {
	for _, ref := range kind.StatusReferences.Maps(status) {
		uid := u[referent(ref).UID]
		delete(ref, "resourceVersion")
		if ref["namespace"], ref["uid"] = namespace, string(uid); uid == "" {
			delete(ref, "uid")
		}
	}
}

const templateLabels = field.Path("spec.template.metadata.labels")

// ShowGenerated is ShowAllocated for an original that has a copy. A Job also gets the labels that the cluster has generated, all
// with the original's UID. As in a cluster, a Job without labels takes those of its template.
func ShowGenerated(kind kinds.Kind, original, copied *unstructured.Unstructured) *unstructured.Unstructured {
	if kind.SelectorLabels == nil {
		return ShowAllocated(kind, original, copied)
	}
	copied = UIDs{copied.GetUID(): original.GetUID()}.Up(kind, copied)
	shown := cmp.Or(ShowAllocated(kind, original, copied), original).DeepCopy()
	generated, keys := maps.Clone(pairsAt(templateLabels, copied.Object)), kind.SelectorLabels(original.Object)
	maps.DeleteFunc(generated, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	own := pairsAt("metadata.labels", shown.Object)
	for key, value := range generated {
		_ = unstructured.SetNestedField(shown.Object, value, "spec", "template", "metadata", "labels", key) // The copy was made from this.
		// An exported manifest has the values of another Job.
		if own[key] != nil {
			own[key] = value
		}
	}
	inherited, _, _ := unstructured.NestedStringMap(shown.Object, "spec", "template", "metadata", "labels")
	if maps.DeleteFunc(inherited, func(key, _ string) bool { return bookkeeping(key) }); len(own) == 0 && len(inherited) > 0 {
		shown.SetLabels(inherited)
	}
	if reflect.DeepEqual(shown.Object, original.Object) {
		return nil
	}
	return shown
}

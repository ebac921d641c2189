package translate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// A shown object stands upstream for a cluster-scoped object of a cluster, such as a StorageClass. The SyncTarget of each cluster that
// has an object of that name owns the shown object, so that kcp deletes it with the last SyncTarget. The first owner by name
// provides the content. A shown object in a namespace, such as the Service kubernetes, is labelled to stay upstream.

// ShownBy returns the SyncTargets that own a shown object, sorted by name. It returns none for an object that a user has made.
func ShownBy(shown *unstructured.Unstructured) []metav1.OwnerReference {
	if annotation(shown, api.AnnotationClusters) == "" {
		return nil
	}
	owners := slices.DeleteFunc(shown.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return ref.Kind != api.SyncTargetKind || ref.APIVersion != api.GroupVersion.String()
	})
	slices.SortFunc(owners, func(a, b metav1.OwnerReference) int { return cmp.Compare(a.Name, b.Name) })
	return owners
}

// Show returns what upstream should have, given what it has now and what the target's cluster has. Either may be nil.
// The result is nil if no cluster has the object any more. speaks says that this cluster provides the content.
func Show(kind kinds.Kind, target metav1.OwnerReference, shown, local *unstructured.Unstructured) (want *unstructured.Unstructured, speaks bool) {
	want = &unstructured.Unstructured{Object: map[string]any{}}
	var owners []metav1.OwnerReference
	if shown != nil {
		want, owners = shown.DeepCopy(), slices.DeleteFunc(ShownBy(shown), func(ref metav1.OwnerReference) bool { return ref.Name == target.Name })
	}
	if local != nil {
		place, _ := slices.BinarySearchFunc(owners, target.Name, func(ref metav1.OwnerReference, name string) int { return cmp.Compare(ref.Name, name) })
		owners, speaks = slices.Insert(owners, place, target), place == 0
	}
	if len(owners) == 0 {
		return nil, false
	}
	if speaks {
		metadata, status := want.Object["metadata"], want.Object["status"]
		want.Object, _ = withoutNulls(content(local.Object)).(map[string]any)
		maps.Copy(want.Object, withoutNulls(map[string]any{"metadata": metadata, "status": status}).(map[string]any))
		want.SetName(local.GetName())
		labels := usersKeys(kind, local.GetLabels())
		if namespace := local.GetNamespace(); namespace != "" {
			want.SetNamespace(namespace)
			labels[api.LabelTarget] = ""
		}
		_ = unstructured.SetNestedMap(want.Object, labels, "metadata", "labels") // It has a name, and so metadata.
		annotations := usersKeys(kind, local.GetAnnotations())
		if shown != nil {
			annotations[logicalcluster.AnnotationKey] = annotation(shown, logicalcluster.AnnotationKey)
		}
		annotations[api.AnnotationApplied] = digest([]any{content(local.Object), local.GetLabels(), local.GetAnnotations()})
		_ = unstructured.SetNestedMap(want.Object, annotations, "metadata", "annotations")
	}
	var names []string
	for _, owner := range owners {
		names = append(names, owner.Name)
	}
	want.SetOwnerReferences(owners)
	_ = unstructured.SetNestedField(want.Object, strings.Join(names, ","), "metadata", "annotations", api.AnnotationClusters)
	return want, speaks
}

// SameShown compares two states, and ignores the empty values that upstream's defaults add. edited says that a user has caused the difference.
func SameShown(shown, want *unstructured.Unstructured) (same, edited bool) {
	same = reflect.DeepEqual(withoutZeros(shown.Object), withoutZeros(want.Object)) && maps.Equal(shown.GetLabels(), want.GetLabels())
	kept := func(key string) bool { return annotation(shown, key) == annotation(want, key) }
	return same, !same && kept(api.AnnotationApplied) && kept(api.AnnotationClusters)
}

// ShownStatus returns the status that a shown object should have.
func ShownStatus(kind kinds.Kind, local *unstructured.Unstructured) map[string]any {
	obj, _ := withoutNulls(map[string]any{"status": local.Object["status"]}).(map[string]any)
	drop(kind, obj)
	return statusOf(&unstructured.Unstructured{Object: obj})
}

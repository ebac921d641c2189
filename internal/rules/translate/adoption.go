package translate

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
)

// ShowAdopter returns the original with the owner whose copy has adopted its own, or nil if it shows that already.
// Without an adopter, it takes out the one that it has put there. It never replaces a controller of the user's.
func ShowAdopter(original *unstructured.Unstructured, adopter *metav1.OwnerReference) *unstructured.Unstructured {
	earlier := types.UID(annotation(original, api.AnnotationAdopted))
	owners := slices.DeleteFunc(original.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == earlier })
	controlled := slices.ContainsFunc(owners, func(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) })
	present := metav1.GetControllerOfNoCopy(original)
	if adopter == nil && earlier == "" || adopter != nil && (controlled || present != nil && present.UID == adopter.UID) {
		return nil
	}
	shown := original.DeepCopy()
	unstructured.RemoveNestedField(shown.Object, "metadata", "annotations", api.AnnotationAdopted)
	if adopter != nil {
		owners = append(slices.DeleteFunc(owners, func(ref metav1.OwnerReference) bool { return ref.UID == adopter.UID }), *adopter)
		_ = unstructured.SetNestedField(shown.Object, string(adopter.UID), "metadata", "annotations", api.AnnotationAdopted) // Annotations are a map.
	}
	shown.SetOwnerReferences(owners)
	return shown
}

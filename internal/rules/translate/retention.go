package translate

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// A StatefulSet's retention policy says whether its claims go when it is deleted, and when it is scaled down.
const (
	whenDeleted = field.Path("spec.persistentVolumeClaimRetentionPolicy.whenDeleted")
	whenScaled  = field.Path("spec.persistentVolumeClaimRetentionPolicy.whenScaled")
)

// DeletesClaims reports whether a user's deletion of an original is to take the claims of its Pods along.
func DeletesClaims(original *unstructured.Unstructured) bool {
	return whenDeleted.Text(original.Object) == "Delete"
}

// ordinals returns the first of a StatefulSet's, and the one after its last.
func ordinals(set *unstructured.Unstructured) (first, end int64) {
	first, _ = field.Path("spec.ordinals.start").Get(set.Object).(int64)
	replicas, _ := Replicas.Get(set.Object).(int64)
	return first, first + replicas
}

// HasPodFor reports whether a StatefulSet asks for the Pod of a claim that was made from one of its templates.
func HasPodFor(set *unstructured.Unstructured, claim string) bool {
	ordinal, err := strconv.ParseInt(claim[strings.LastIndex(claim, "-")+1:], 10, 64)
	first, end := ordinals(set)
	return err == nil && first <= ordinal && ordinal < end
}

// DropsPods reports whether the next state of a StatefulSet lacks a Pod that the running one asks for.
func DropsPods(running, next *unstructured.Unstructured) bool {
	first, end := ordinals(running)
	nextFirst, nextEnd := ordinals(next)
	return first < end && (nextFirst > first || nextEnd < end)
}

// DropsClaims reports whether the cluster would then delete that Pod's claims.
func DropsClaims(running, next *unstructured.Unstructured) bool {
	return whenScaled.Text(next.Object) == "Delete" && DropsPods(running, next)
}

package workspace

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// marks are kept of every cached object. The functions below read them, and take nil for an object that has none.
var marks = watch.Marks{
	Labels: []string{
		api.LabelTarget, api.LabelPlacement, api.LabelOrigin, api.LabelTwin, api.LabelDNS, api.LabelReporter, api.LabelStageReporter,
		api.LabelsAudience[0], api.LabelsAudience[1],
	},
	Annotations: []string{
		api.AnnotationUpstreamUID, api.AnnotationMirror, api.AnnotationRetained, api.AnnotationPublished, api.AnnotationConversion, api.AnnotationEdited,
		api.AnnotationDeletedWith, api.AnnotationPlaced, api.AnnotationStays, api.AnnotationMoves, api.AnnotationPodSpecPaths, api.AnnotationClusters,
		api.AnnotationRenewed, api.AnnotationReturned, api.AnnotationRollout, api.AnnotationRevision, api.AnnotationCondemned,
	},
	FieldManager: api.FieldManager,
}

// LabelOf returns what an object says of its place.
func LabelOf(o *watch.Object) placement.Label {
	label := placement.LabelFrom(o.Mark)
	if label.Set && slices.Contains(o.Notes, inheritedNote) {
		return placement.Label{}
	}
	return label
}

// OriginOf returns the origin label of a copy, or of a child that has inherited it.
func OriginOf(o *watch.Object) string {
	origin, _ := o.Mark(api.LabelOrigin)
	return origin
}

// RetainedIn returns the target that keeps an object's data.
func RetainedIn(o *watch.Object) string {
	target, _ := o.Mark(api.AnnotationRetained)
	return target
}

// UpstreamUID returns the UID of a copy's original.
func UpstreamUID(o *watch.Object) types.UID {
	uid, _ := o.Mark(api.AnnotationUpstreamUID)
	return types.UID(uid)
}

// Linked reports whether a copy was made for that original, and not for an earlier one of its name.
func Linked(original, copied *watch.Object) bool {
	return original != nil && UpstreamUID(copied) == original.UID
}

// MirrorOf returns what an upstream object says that it shows, or nil if it is no mirror.
func MirrorOf(o *watch.Object) *api.Mirror {
	if mark, set := o.Mark(api.AnnotationMirror); set {
		return api.MirrorOf(o.Name, map[string]string{api.AnnotationMirror: mark})
	}
	return nil
}

// IsMirror reports whether an upstream object is a mirror of the target's.
func IsMirror(o *watch.Object, target string) bool {
	mirror := MirrorOf(o)
	return mirror != nil && mirror.Target == target
}

// Holds reports whether an object has the target's finalizer.
func Holds(o *watch.Object, target string) bool {
	return o != nil && slices.Contains(o.Finalizers, api.Finalizer(target))
}

// FinalizersWithout returns an object's finalizers, but for the target's and some more.
func FinalizersWithout(o *watch.Object, target string, more ...string) []string {
	return slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return f == api.Finalizer(target) || slices.Contains(more, f) })
}

// inheritedNote cannot be the name of a claim.
const inheritedNote = "/inherited"

// Note returns what every cluster must know of an original without keeping its content: that its empty label does not
// count, or the claims that follow it.
func Note(kind kinds.Kind, o *watch.Object) (claims []string) {
	if target, set := o.Mark(api.LabelTarget); set && target == "" && kind.Selector != "" && placement.Inherited(kind, o.Decode().Object) {
		return []string{inheritedNote}
	}
	if label := LabelOf(o); (label.Somewhere() || !label.Set) && len(kind.PodSpecs) > 0 && o.Mentions("claimName") {
		for _, ref := range translate.References(kind, o.Decode()) {
			if ref.Resource == kinds.Claims {
				claims = append(claims, ref.Name)
			}
		}
	}
	return claims
}

// ClaimsOf returns those claims.
func ClaimsOf(o *watch.Object) []string {
	if o == nil || slices.Contains(o.Notes, inheritedNote) {
		return nil
	}
	return o.Notes
}

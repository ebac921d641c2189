package translate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Leaving describes a cluster that lets go of an original.
type Leaving struct {
	Target string
	// Deleted says that the original or its Namespace is being deleted, so that only the finalizers matter.
	Deleted bool
	// Also names the other clusters that have reported a Deleted original to be gone.
	Also []string
	// HasData says that the cluster keeps volumes of the original.
	HasData bool
	// ForcedAt is the present time if the cluster is gone and cannot be asked, and zero otherwise. What may have started there
	// then counts as started, and what may have data there as having it.
	ForcedAt time.Time
}

// Released returns an original as it should be once a cluster has let go of it. The cluster's finalizer and its report always
// go. The status and the allocated values go only with the last cluster, since until then they are another cluster's.
func Released(kind kinds.Kind, original *unstructured.Unstructured, leaving Leaving) *unstructured.Unstructured {
	released := original.DeepCopy()
	released.SetFinalizers(slices.DeleteFunc(released.GetFinalizers(), func(f string) bool {
		holder, ours := strings.CutPrefix(f, api.Prefix)
		return ours && (holder == leaving.Target || slices.Contains(leaving.Also, holder)) || slices.Contains(kind.Finalizers, f)
	}))
	if leaving.Deleted {
		return released
	}
	annotate := func(key, value string) {
		_ = unstructured.SetNestedField(released.Object, value, "metadata", "annotations", key) // Annotations are a map.
	}
	unstructured.RemoveNestedField(released.Object, "metadata", "annotations", api.ReportPrefix+leaving.Target)
	last, forced := len(api.Holders(released.GetFinalizers())) == 0, !leaving.ForcedAt.IsZero()
	if leaving.HasData || last && forced && mayHaveData(kind, original) {
		annotate(api.AnnotationRetained, leaving.Target)
	}
	if !last {
		return released
	}
	switch {
	case kind.RunOnce && forced:
		annotate(api.AnnotationStarted, string(original.GetUID()))
		if !Finished(original) {
			message := "Its cluster " + leaving.Target + " was unregistered by force, and it is not run again."
			released.Object["status"] = Stopped(kind, statusOf(original), message, leaving.ForcedAt)
		}
	case !kind.RunOnce && !kind.Governs: // An outcome stays, and kcp writes a part of a quota's status.
		delete(released.Object, "status")
	}
	return cmp.Or(ShowAllocated(kind, released, nil), released)
}

// mayHaveData reports whether an original is a claim that has a volume, or a workload that makes claims.
func mayHaveData(kind kinds.Kind, original *unstructured.Unstructured) bool {
	if kind.Role == kinds.Claim {
		return field.Path("spec.volumeName").Text(original.Object) != ""
	}
	return kind.ClaimTemplates != "" && kind.ClaimTemplates.Get(original.Object) != nil
}

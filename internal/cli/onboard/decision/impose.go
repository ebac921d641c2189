// Package decision holds onboard's rules, as pure functions: what a workspace's SyncTarget is to say, and how the workspaces add
// up in the home.
package decision

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Order is what a home says of one cluster in one workspace.
type Order struct {
	// Home is the name of the home's logical cluster, and Target the SyncTarget there.
	Home   string
	Target *api.SyncTarget
	// Selected is false for a workspace that has the cluster, and is no longer to have it.
	Selected bool
}

// Impose returns a workspace's SyncTarget with the home's switches and labels. What the workspace has added stays.
func Impose(have *api.SyncTarget, order Order) *api.SyncTarget {
	next := *have
	next.ObjectMeta = *have.DeepCopy()
	record := have.FromHome()
	record.TakenOver = record.TakenOver || record.Home == "" && have.UID != ""
	record.Home, record.Unselected = order.Home, !order.Selected

	ordered := order.Target.Spec.Switches
	ordered.Draining = ordered.Draining || !order.Selected
	on, turnedOn := next.Spec.Each(), record.Switches.Each()
	for i, wanted := range ordered.Each() {
		if *wanted && !*on[i] || !*wanted && *turnedOn[i] {
			*on[i], *turnedOn[i] = *wanted, *wanted
		}
	}
	if AwaitsResume(have) {
		// The agent has paused, and only the operator's word on that restore ends the pause.
		next.Spec.Paused = ordered.Paused || !resumed(have, order.Target)
	}

	for _, key := range record.Labels {
		delete(next.Labels, key)
	}
	record.Labels = nil
	for _, key := range slices.Sorted(maps.Keys(order.Target.Labels)) {
		if domain, _, _ := strings.Cut(key, "/"); !strings.HasSuffix("."+domain, ".kcp.io") {
			metav1.SetMetaDataLabel(&next.ObjectMeta, key, order.Target.Labels[key])
			record.Labels = append(record.Labels, key)
		}
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationFromHome, record.String())
	return &next
}

// AwaitsResume reports whether a workspace's agent has paused after a restore of kcp.
func AwaitsResume(t *api.SyncTarget) bool { return t.RestorePending() && t.Spec.Paused }

func resumed(t, home *api.SyncTarget) bool {
	until := home.Spec.Workspaces.ResumeAfterRestore
	return !until.IsZero() && !t.RestoreFound().After(until.Time)
}

// TakenOver reports whether a SyncTarget shows that its workspace had a cluster before it had the home's.
func TakenOver(t *api.SyncTarget) bool { return t.FromHome().Home == "" || t.FromHome().TakenOver }

// CopyOf returns a workspace's copy of a home's Placement. have is nil if the workspace has no Placement of that name. The result
// is have itself if that is the workspace's own.
//
// In a workspace that was taken over, the copy is the default only once someone there has made it so. It would start all that
// the tenant has left without a label.
func CopyOf(original, have *api.Placement, home string, takenOver bool) *api.Placement {
	next := api.Placement{
		TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: "Placement"},
		ObjectMeta: metav1.ObjectMeta{Name: original.Name, Annotations: map[string]string{api.AnnotationFromHome: home}},
	}
	switch {
	case have == nil && takenOver:
		next.Annotations[api.AnnotationTakenOver] = "true"
	case have == nil:
	case have.Annotations[api.AnnotationFromHome] != home:
		return have
	default:
		next = *have
	}
	agreed := next.Spec.Default || next.Annotations[api.AnnotationTakenOver] == ""
	next.Spec = original.Spec
	next.Spec.Default = original.Spec.Default && agreed
	return &next
}

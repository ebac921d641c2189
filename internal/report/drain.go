package report

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Left is what a drain still has to remove.
type Left struct {
	Count int
	// Example is the one to look at first.
	Example string
	// Orphans are not waited for, since no drain removes them.
	Orphans int
	// Moving describes the units that have yet to be ready in their new clusters. They count even if nothing of them is left here.
	Moving []string
}

// Add counts some objects, of which the first ever added stays the example.
func (l *Left) Add(count int, example string) {
	if l.Count == 0 && count > 0 {
		l.Example = example
	}
	l.Count += count
}

// AddEach takes the first by name, so that the status stays the same while they do.
func (l *Left) AddEach(objects []string) {
	if len(objects) > 0 {
		l.Add(len(objects), slices.Min(objects))
	}
}

// AddCauses is AddEach for objects that the others wait for, so one of them becomes the example whatever was added before.
func (l *Left) AddCauses(objects []string) {
	if len(objects) > 0 {
		l.Count, l.Example = l.Count+len(objects), slices.Min(objects)
	}
}

// drained tells an operator, and syncer unregister, what a drain is waiting for.
func (d *Draft) drained() metav1.Condition {
	drained := metav1.Condition{Type: api.ConditionDrained, Status: metav1.ConditionFalse, Reason: "Draining", ObservedGeneration: d.Target.Generation}
	var unread string
	if d.Unreadable != nil {
		unread = "Not everything can be read: " + d.Unreadable.Error()
	}
	switch {
	case d.Left.Count+len(d.Left.Moving) > 0 && !d.Target.Spec.Removing && d.Placement != nil && len(d.Placement.Pinned) > 0:
		// What only names this cluster, and has never got here, holds up no drain.
		first := d.Placement.Pinned[0]
		drained.Reason, drained.Message = api.ReasonPinned, fmt.Sprintf("%d pinned here, such as %s: %s. syncer status lists all.",
			len(d.Placement.Pinned), path.Join(first.Namespace, first.Resource, first.Name), first.Message)
	case connect.Unpermitted(d.Unreadable):
		drained.Reason, drained.Message = api.ReasonMissingRights, unread+". "+api.GrantRights(d.Target.Name)
	case len(d.Left.Moving) > 0:
		drained.Message = fmt.Sprintf("%d moving, such as %s.", len(d.Left.Moving), slices.Min(d.Left.Moving))
	case d.Left.Count > 0:
		drained.Message = strings.TrimSpace(fmt.Sprintf("%d objects are left, such as %s. %s", d.Left.Count, d.Left.Example, unread))
	case d.Unreadable != nil:
		drained.Message = unread
	case d.Left.Orphans > 0:
		drained.Message = fmt.Sprintf("%d copies without an original stay in the cluster.", d.Left.Orphans)
		fallthrough
	default:
		drained.Status, drained.Reason = metav1.ConditionTrue, "Drained"
	}
	return drained
}

package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// notAsked is the phase of a move that a label orders, and that no agent has recorded.
const notAsked placement.Phase = "NotAsked"

// move is one cluster's part in moving a Namespace, or an object with a label of its own.
type move struct {
	to    string
	phase placement.Phase
	// onTrial says that the unit has yet to be as ready in the new cluster as it was, and overlap that the old one still runs it.
	onTrial, overlap bool
	// held counts the objects that the cluster has yet to let go of.
	held int
}

// moves has each move by its unit, whose Target is the cluster that is being left.
type moves map[Object]move

// noteRecorded adds the moves that are stored on a unit.
func (m moves) noteRecorded(resource string, o metav1.Object) {
	for _, recorded := range placement.ParseMoves(o.GetAnnotations()[api.AnnotationMoves]) {
		unit := Object{Resource: resource, Namespace: o.GetNamespace(), Name: o.GetName(), Target: recorded.From}
		m[unit] = move{to: recorded.To, phase: recorded.Phase, onTrial: recorded.OnTrial(), overlap: recorded.Overlap}
	}
}

// noteHeld counts a workload for each cluster that holds it against its label. The unit's recorded moves must have been noted.
func (m moves) noteHeld(w workload, own, namespace placement.Label) {
	unit, label := w.Object, own.Or(namespace)
	if !own.Set {
		unit = Object{Resource: kinds.Namespaces, Name: w.Namespace}
	}
	placed := label.Placed()
	if w.follows || label.Removed() || len(placed.Members) == 0 {
		return
	}
	for _, holder := range w.holders {
		if !placed.Has(holder) && !slices.Contains(placed.Lost, holder) {
			unit.Target = holder
			found := cmp.Or(m[unit], move{to: placed.Primary(), phase: notAsked})
			found.held++
			m[unit] = found
		}
	}
}

// unfinished returns the moves other than those of pinned units. Each says which cluster is waited for, and what to do.
func (m moves) unfinished(pinned []Problem) []Problem {
	all := []Problem{}
	for _, unit := range slices.SortedFunc(maps.Keys(m), func(a, b Object) int { return cmp.Or(a.compare(b), cmp.Compare(a.Target, b.Target)) }) {
		// A pin outlasts its agent in the SyncTarget's status, so it hides no move that has started.
		if m[unit].phase != placement.Started && slices.ContainsFunc(pinned, func(pin Problem) bool { return pin.Object == unit }) {
			continue
		}
		all = append(all, Problem{Object: unit, Reason: string(m[unit].phase), Message: m[unit].explain(unit.Target)})
	}
	return all
}

func (m move) explain(from string) string {
	switch {
	case m.phase == placement.Asked:
		return fmt.Sprintf("it runs in %s until %s accepts it: if that lasts, start the agent of %[2]s, or choose another cluster", from, m.to)
	case m.overlap:
		return fmt.Sprintf("it keeps running in %s until it is ready in %s", from, m.to)
	case m.onTrial && m.held == 0:
		return fmt.Sprintf("it has left %s, and goes back there unless it gets ready in %s", from, m.to)
	case m.phase == placement.Started && m.held == 0:
		return fmt.Sprintf("%s has let go, and %s has yet to take all of it: if that lasts, check the agent of %[2]s, or choose another cluster", from, m.to)
	}
	state := fmt.Sprintf("%s has yet to begin handing it over to %s", from, m.to)
	if m.phase == placement.Started || m.phase == placement.Ready {
		state = fmt.Sprintf("it is moving to %s, and %s has yet to let go of %d of its objects", m.to, from, m.held)
	}
	return fmt.Sprintf("%s: if that lasts, start the agent of %s, or if that cluster is gone for good, run: syncer unregister %[2]s --force", state, from)
}

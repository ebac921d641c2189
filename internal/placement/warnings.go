package placement

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// patience is how long a Warning must stand before it is told. Another agent may be about to act.
const patience = 3 * time.Second

// warnings tell the owners of a unit why it does not move, or does not run.
type warnings struct {
	remarks *report.Remarks
	// told has, for each unit, the Warning that stands.
	told sync.Map
}

// told is a Warning's reason, and the objects that have it.
type told struct {
	reason   string
	subjects []workspace.Ref
}

// tell puts a Warning on the unit. A Namespace's Events are in the namespace default, where its team does not look, so its
// workloads get the Warning too.
func (w *warnings) tell(u *unit, warning decision.Warning, turn *queue.Turn[memo]) {
	if warning == (decision.Warning{}) {
		turn.Memo.warning = time.Time{}
		w.forget(u.ref)
		return
	}
	turn.Memo.warning = cmp.Or(turn.Memo.warning, u.facts.Now)
	if rest := patience - u.facts.Now.Sub(turn.Memo.warning); rest > 0 {
		turn.After(rest)
		return
	}
	now := told{warning.Reason, []workspace.Ref{u.ref}}
	for _, m := range u.members {
		concerned := m.resource.Name == warning.Resource || warning.Resource == "" && len(m.resource.PodSpecs) > 0
		if concerned && u.facts.Unit.Namespace {
			now.subjects = append(now.subjects, m.ref())
		}
	}
	before, _ := w.told.Swap(u.ref, now)
	w.retract(before, now)
	for _, ref := range now.subjects {
		w.remarks.Set(ref, warning.Reason, warning.Message)
	}
}

func (w *warnings) has(unit workspace.Ref) bool {
	_, has := w.told.Load(unit)
	return has
}

func (w *warnings) forget(unit workspace.Ref) {
	before, _ := w.told.LoadAndDelete(unit)
	w.retract(before, told{})
}

func (w *warnings) retract(before any, now told) {
	old, _ := before.(told)
	if old.reason == now.reason && slices.Equal(old.subjects, now.subjects) {
		return
	}
	for _, ref := range old.subjects {
		w.remarks.Set(ref, old.reason, "")
	}
}

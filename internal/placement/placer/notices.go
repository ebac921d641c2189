package placer

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// patience is how long a unit must be pinned or waiting before that is told. Another agent may be about to act.
const patience = 3 * time.Second

// notices tell the owners of a unit why it does not move, or does not run.
type notices struct {
	remarks *report.Remarks
	// told has, for each unit, the notice that stands.
	told *sync.Map
}

// tell words a pin on this cluster's behalf, and a wait only if this agent speaks for all. A Namespace's Events are in
// the namespace default, where its team does not look, so its workloads get them too.
func (n notices) tell(u *unit, pin placement.Pin, waiting, target string) {
	reason, message := api.ReasonMoveBlocked, "it keeps running here, since "+pin.Message
	switch {
	case pin.Reason != "" && pin.Reason != placement.PinnedByTarget:
	case u.stranded || u.Label.Removed() && u.Label.Includes(target):
		reason, message = api.ReasonUnlabelled, "it keeps running here, although the label that placed it was removed: put that back, or to stop it, set "+
			api.LabelTarget+" to the empty value"
	case waiting != "" && u.fleet.Leads(target):
		reason, message = api.ReasonNotPlaced, "it waits, since "+waiting
	default:
		u.Memo.stuck = time.Time{}
		n.forget(u.Ref)
		return
	}
	u.Memo.stuck = cmp.Or(u.Memo.stuck, time.Now())
	if rest := patience - time.Since(u.Memo.stuck); rest > 0 {
		u.After(rest)
		return
	}
	subjects := []workspace.Ref{u.Ref}
	for _, m := range u.members {
		if u.isNamespace() && len(m.resource.PodSpecs) > 0 {
			subjects = append(subjects, m.ref())
		}
	}
	before, _ := n.told.Swap(u.Ref, notice{reason, subjects})
	n.retract(before, notice{reason, subjects})
	for _, ref := range subjects {
		n.remarks.Set(ref, reason, message)
	}
}

type notice struct {
	reason   string
	subjects []workspace.Ref
}

func (n notices) has(unit workspace.Ref) bool {
	_, told := n.told.Load(unit)
	return told
}

func (n notices) forget(unit workspace.Ref) {
	before, _ := n.told.LoadAndDelete(unit)
	n.retract(before, notice{})
}

func (n notices) retract(before any, now notice) {
	old, _ := before.(notice)
	if old.reason == now.reason && slices.Equal(old.subjects, now.subjects) {
		return
	}
	for _, ref := range old.subjects {
		n.remarks.Set(ref, old.reason, "")
	}
}

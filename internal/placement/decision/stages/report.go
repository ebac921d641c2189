package stages

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

const (
	// StallTime is how long an object may go without any progress, unless it has a longer deadline of its own.
	StallTime = 10 * time.Minute
	// recoveryTime is how long an object that had failed before a revision came has to get better with it.
	recoveryTime = time.Minute
)

// Report is one cluster's word on a revision. The zero Report is none.
type Report struct {
	Revision Revision
	// Outcome is one of api.OutcomePending, api.OutcomePassed and api.OutcomeFailed.
	Outcome, Message string
}

// Trouble is an object that is not healthy on the revision in this cluster.
type Trouble struct {
	// What names it, and says why.
	What string
	// Refused says that the agent or the cluster has refused the edit. FailedAt is when its controller gave up, if Failed.
	Refused, Failed bool
	FailedAt        time.Time
	// Deadline is how long its own controller waits for progress.
	Deadline time.Duration
}

// Watch is how long this agent has seen a unit as it is. Losing it only makes the waits begin again.
type Watch struct {
	revision Revision
	state    string
	// began is when the revision came, and changed when the state did.
	began, changed time.Time
}

// Began returns when this agent first had the revision that it judges.
func (w Watch) Began() time.Time { return w.began }

// See begins anew for another revision.
func (w *Watch) See(r Revision, now time.Time) {
	if w.revision != r || w.began.IsZero() {
		*w = Watch{revision: r, began: now, changed: now}
	}
}

// Judges reports whether others wait for this cluster's word on the Revision.
func (f Facts) Judges() bool {
	all := f.stages()
	return f.Open() && !f.Settled() && f.Chosen.Has(f.Self.Name) && f.own() < all[len(all)-1]
}

// Idle returns the report that this cluster is to have while it does not judge. After an undo, the same edit gets a new trial.
func (f Facts) Idle(have Report) Report {
	if have.Revision != f.Revision && f.Open() {
		return Report{}
	}
	return have
}

// Judge returns the report that this cluster is to have, and when that may change by itself. A failure is final for its revision.
func (f Facts) Judge(have Report, troubles []Trouble, w *Watch, now time.Time) (_ Report, after time.Duration) {
	if have.Revision != f.Revision {
		have = Report{}
	}
	var state string
	var deadline time.Duration
	for _, t := range troubles {
		state, deadline = state+t.What+"\n", max(deadline, t.Deadline)
		if t.Refused || t.Failed && (t.FailedAt.After(w.began) || now.Sub(w.began) >= recoveryTime) {
			have = cmp.Or(failedOnly(have), Report{f.Revision, api.OutcomeFailed, t.What})
		} else if t.Failed {
			after = recoveryTime - now.Sub(w.began)
		}
	}
	if w.state != state {
		w.state, w.changed = state, now
	}
	lasted := now.Sub(w.changed)
	switch soak := f.Policy.Rollout.Stages[f.own()-1].Soak.Duration; {
	case have.Outcome == api.OutcomeFailed:
		return have, 0
	case len(troubles) > 0 && lasted >= max(deadline, StallTime):
		return Report{f.Revision, api.OutcomeFailed, fmt.Sprintf("%s, and has made no progress for %s", troubles[0].What, max(deadline, StallTime))}, 0
	case len(troubles) > 0:
		return Report{f.Revision, api.OutcomePending, troubles[0].What}, cmp.Or(after, max(deadline, StallTime)-lasted)
	case have.Outcome != api.OutcomePassed && lasted < soak:
		return Report{f.Revision, api.OutcomePending, "it is healthy, and soaks until " + w.changed.Add(soak).UTC().Format(time.RFC3339)}, soak - lasted
	}
	return Report{Revision: f.Revision, Outcome: api.OutcomePassed}, 0
}

func failedOnly(r Report) Report {
	if r.Outcome == api.OutcomeFailed {
		return r
	}
	return Report{}
}

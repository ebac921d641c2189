package placement

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// unitsAtOnce is how many units a Placement moves out of this cluster at a time.
const unitsAtOnce = 3

// controller decides on units. Its keys are Namespaces, and objects that have or had a label of their own.
type controller struct {
	queue    *queue.Queue[workspace.Ref, memo]
	views    *workspace.Views
	fleet    *Fleet
	verdicts verdicts
	warnings warnings
	jobs     *jobs
	leaving  *pace.Line[workspace.Ref]
	// checks are those of Placer.AddCheck.
	checks    []func(namespace string) error
	rehearsal Rehearsal
	// erased has, by object, the choice that a user's write has just taken off, until the controller has put it back.
	erased sync.Map
}

// memo holds the starts of two waits. Losing it only makes them begin again.
type memo struct{ deferring, warning time.Time }

func newController(ctx context.Context, views *workspace.Views, reporter *report.Reporter, fleet *Fleet, room *capacity.Tracker) *controller {
	c := &controller{views: views, fleet: fleet, warnings: warnings{remarks: reporter.Remarks}}
	c.queue = report.ObjectQueue(reporter, "placer", views.Options.Workers/4, c.reconcile)
	c.jobs = newJobs(ctx, room, views.Translator.Mapper, c.queue.Add)
	c.leaving = pace.NewGate[workspace.Ref](2*unitsAtOnce, decision.ArrivalTime).Line(ctx, c.queue.Add) // One line gets half of a gate's places.
	return c
}

// reconcile takes one step. What it writes comes back as a change of the unit, and so leads to the next.
func (c *controller) reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[memo]) error {
	u, err := c.observe(ctx, ref, c.fleet.self())
	if err != nil {
		return err
	}
	if u == nil {
		turn.Memo = memo{}
		c.forget(ref)
		return nil
	}
	if err := c.rehearse(ctx, u); err != nil {
		return err
	}
	u.facts.DeferringSince = turn.Memo.deferring
	c.jobs.count(u)
	d := c.decide(u)

	turn.After(d.After)
	if d.Defers {
		turn.Memo.deferring = cmp.Or(turn.Memo.deferring, u.facts.Now)
	} else if !u.facts.Unit.Label.Unchosen() {
		turn.Memo.deferring = time.Time{}
	}
	if !d.Leaving && d.Needs != decision.NeedsTurn {
		c.leaving.Leave(ref)
	}
	c.verdicts.set(ref, u.facts, d.Verdict)
	if d.Annotations != nil {
		return c.store(ctx, u, d)
	}
	c.warnings.tell(u, d.Warning, turn)
	return nil
}

// decide gets what the decision needs, if that can be had now, and then asks again.
func (c *controller) decide(u *unit) decision.Decision {
	d := decision.Decide(u.facts)
	if d.Needs != decision.NeedsRoom {
		c.jobs.stopWaiting(u.ref)
	}
	var granted bool
	switch d.Needs {
	case decision.NeedsRoom:
		granted = c.jobs.take(u)
	case decision.NeedsTurn:
		granted = c.leaving.Enter(u.ref)
	}
	if !granted {
		return d
	}
	u.facts.Granted = d.Needs
	return decision.Decide(u.facts)
}

// store writes a decision's annotations, provided that the unit has not changed since the facts were read.
func (c *controller) store(ctx context.Context, u *unit, d decision.Decision) error {
	if err := c.fleet.census.Confirm(ctx, u.facts.Fleet, d.Confirm); err != nil {
		return err
	}
	annotations := map[string]any{}
	for key, value := range d.Annotations {
		if annotations[key] = value; value == "" {
			annotations[key] = nil
		}
	}
	if _, err := u.client.SetMetadata(ctx, u.object, "annotations", annotations); err != nil {
		if u.facts.Granted == decision.NeedsRoom {
			c.jobs.forget(u.ref)
		}
		return err
	}
	klog.FromContext(ctx).V(1).Info("Placed", "resource", u.ref.Resource, "object", klog.KRef(u.ref.Namespace, u.ref.Name), "annotations", d.Annotations)
	if d.FailedOver != nil {
		c.warnings.remarks.Flash(u.ref, api.ReasonFailedOver, "it has failed over from "+strings.Join(d.FailedOver, " and ")+
			", which has been silent for "+u.facts.Policy.FailoverAfter.Duration.String())
	}
	return nil
}

func (c *controller) forget(ref workspace.Ref) {
	c.verdicts.remove(ref)
	c.leaving.Leave(ref)
	c.jobs.forget(ref)
	c.warnings.forget(ref)
}

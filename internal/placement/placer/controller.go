// Package placer looks at units: Namespaces, and objects with a label of their own. It writes the choices of their
// Placements, and finds out whether one that is to leave the cluster may. Package workload carries both out, object by object.
package placer

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// unitsAtOnce leave a cluster by its own choice, each for moveTimeout at most before the next may.
	unitsAtOnce = 3
	moveTimeout = 2 * time.Minute
	// commitment is how long a move that has begun goes on whatever becomes of its target, so that it ends whole.
	// Only a claim that is bound meanwhile turns it back.
	commitment = 30 * time.Second
	// headStart is how long an agent leaves a choice to one that is preferred, or that sees more kinds.
	headStart = 2 * time.Second
	// recheck is how often a pinned unit is looked at, since what pins it may be in no cache.
	recheck = 10 * time.Second
)

// Controller is that of one workspace.
type Controller struct {
	units   units
	fleet   *Fleet
	moves   *Moves
	target  *workspace.Target
	notices notices
	jobs    *jobs
	leaving *pace.Line[workspace.Ref]
}

// Memo is what is remembered of a unit between reconciles.
type Memo struct {
	// released is the label under which it was let go, and releasedAt when.
	released   placement.Label
	releasedAt time.Time
	// deferring is since when this agent has left the choice to others, and stuck since when the unit has been pinned or waiting.
	deferring, stuck time.Time
}

// New returns a Controller. wake queues a unit for it.
func New(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Placer, room Room, wake func(workspace.Ref)) *Controller {
	return &Controller{
		units: units{resources: views.Resources, scope: views.Scope, namespaces: views.Upstream.Namespaces, claims: views.Cluster.Claims, target: views.Target.Name},
		fleet: peers.Fleet, moves: peers.Moves, target: views.Target, notices: notices{remarks: reporter.Remarks, told: &sync.Map{}},
		jobs: newJobs(ctx, room, views.Translator.Mapper, wake),
		// A gate gives one line half of its places.
		leaving: pace.NewGate[workspace.Ref](2*unitsAtOnce, moveTimeout).Line(ctx, wake),
	}
}

// Reconcile takes one step. A new choice comes back as a change of the label.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	if err := c.fleet.Known(); err != nil {
		return err
	}
	u, err := c.units.find(ctx, ref)
	if err != nil {
		return err
	}
	if written, err := c.restoreChoice(ctx, u); written {
		return err
	}
	if u != nil && u.stranded {
		u.Turn = turn
		c.keepStranded(u)
		return nil
	}
	if u == nil || !u.Label.Somewhere() {
		return c.forget(ctx, ref, u, turn)
	}
	u.Turn, u.fleet, u.policy = turn, c.fleet.Clusters(), c.fleet.Policy(u.Label.Placement)
	if err := c.units.observe(ctx, u); err != nil {
		return err
	}
	c.jobs.count(u, c.target.Name)
	var choice placement.Choice
	if u.Label.Placement != "" && c.fleet.TakesPart() && !c.target.Spec().Paused {
		if choice, err = c.choose(ctx, u); err != nil || choice.Write {
			return err
		}
	}
	if !choice.Leaving && (u.Label.Includes(c.target.Name) || !u.heldBy(c.target.Name) && u.arrived()) {
		c.leaving.Leave(ref)
	}
	move, err := c.judge(ctx, u, choice)
	if err != nil {
		return err
	}
	c.moves.Set(ref, move)
	c.notices.tell(u, move.Pin, choice.Waiting, c.target.Name)
	return c.dropChoice(ctx, u)
}

// restoreChoice puts the annotation back on an object that was replaced. That took the finalizers too, so a new choice
// would not know where the object runs.
func (c *Controller) restoreChoice(ctx context.Context, u *unit) (written bool, _ error) {
	if u == nil || u.isNamespace() || !c.fleet.TakesPart() || c.target.Spec().Paused {
		return false, nil
	}
	last, _ := c.moves.Last(u.Ref)
	if _, has := u.Mark(api.AnnotationPlaced); has || last == "" || u.Label.Placement == "" && !u.stranded {
		return false, nil
	} else if u.stranded && len(api.Holders(u.Finalizers)) < 2 {
		return false, nil // Only shares need it, and an agent of an earlier release would take it off again.
	}
	_, err := u.client.Annotate(ctx, u.Object, api.AnnotationPlaced, last)
	return true, err
}

// keepStranded tells of a workload that has lost its label, and pins it in a drain.
func (c *Controller) keepStranded(u *unit) {
	var move Move
	if c.target.Moving() {
		move.Pin = placement.PinnedByLabel(u.Label)
	}
	c.moves.Set(u.Ref, move)
	c.notices.tell(u, move.Pin, "", c.target.Name)
}

func (c *Controller) forget(ctx context.Context, ref workspace.Ref, u *unit, turn *queue.Turn[Memo]) error {
	turn.Memo = Memo{}
	c.moves.Set(ref, Move{})
	c.leaving.Leave(ref)
	c.jobs.forget(ref)
	c.notices.forget(ref)
	if u == nil || !u.Label.Set && !workspace.LabelOf(c.units.namespaces.Get("", u.namespace)).Set {
		return nil // Without a label, the choice may be all that says where the unit stays.
	}
	u.fleet = c.fleet.Clusters()
	return c.dropChoice(ctx, u)
}

// dropChoice takes the annotation off a unit that no longer goes by a Placement, or it would count again with the next.
// While several clusters hold the unit, their shares are in it.
func (c *Controller) dropChoice(ctx context.Context, u *unit) error {
	if _, has := u.Mark(api.AnnotationPlaced); !has || u.Label.Placement != "" || len(u.Holders) > 1 || !c.fleet.TakesPart() || !u.fleet.Leads(c.target.Name) {
		return nil
	}
	_, err := u.client.Annotate(ctx, u.Object, api.AnnotationPlaced, "")
	return err
}

// choose writes what falls to this agent, and says in Write whether it has.
func (c *Controller) choose(ctx context.Context, u *unit) (placement.Choice, error) {
	me := c.target.Name
	choice := placement.Choose(me, u.policy, u.Unit, u.fleet)
	switch first := len(u.Label.Placed().Members)+len(u.Holders) == 0; {
	case first && u.started:
		return placement.Choice{}, nil
	case first && u.RunOnce:
		choice = c.jobs.offer(u, me, choice)
	case first && choice.Write && u.othersSeeMore(me):
		choice.Write = u.hasDeferred()
	case choice.Leaving && u.heldBy(me) && !c.target.Spec().Draining:
		choice.Write = c.leaving.Enter(u.Ref)
	}
	if !choice.Write {
		return choice, nil
	}
	// A write ends or starts workloads, and so must not rest on a cache that is behind.
	if len(u.Holders) > 0 {
		if err := c.fleet.Confirm(ctx, slices.Concat(choice.FailedOver, without(choice.Placed.Names(), me))); err != nil {
			return choice, err
		}
	}
	if _, err := u.client.Annotate(ctx, u.Object, api.AnnotationPlaced, choice.Placed.String()); err != nil {
		c.jobs.forget(u.Ref)
		return choice, err
	}
	klog.FromContext(ctx).V(1).Info("Placed", "resource", u.Resource, "object", klog.KRef(u.Ref.Namespace, u.Ref.Name), "on", choice.Placed.String())
	if u.Memo = (Memo{}); choice.FailedOver != nil {
		c.notices.remarks.Flash(u.Ref, api.ReasonFailedOver, "it has failed over from "+strings.Join(choice.FailedOver, " and ")+
			", which has been silent for "+u.policy.FailoverAfter.Duration.String())
	}
	return choice, nil
}

// judge says whether the unit stays in this cluster against an order to leave, and whether it is fenced.
func (c *Controller) judge(ctx context.Context, u *unit, choice placement.Choice) (Move, error) {
	me, move := c.target.Name, Move{Label: u.Label}
	switch {
	case u.Label.Placement == "" && u.Label.Includes(me) && c.target.Moving():
		move.Pin = placement.PinnedByLabel(u.Label)
	case u.Label.Includes(me):
		if move.Pin = choice.Pin; u.fenced(me) {
			move.FenceAfter = u.policy.FenceAfter()
		} else if move.Pin == (placement.Pin{}) && u.policy.FenceAfter() == 0 {
			return Move{}, nil
		}
	case !u.heldBy(me):
		return Move{}, nil
	case u.Memo.released == u.Label && time.Since(u.Memo.releasedAt) < commitment && u.Data[me] == "":
	case u.fleet == nil && len(u.Label.Placed().Members) > 0: // It may not read the other SyncTargets.
	default:
		if move.Pin = placement.Leave(me, u.Unit, u.fleet); move.Pin != (placement.Pin{}) {
			break
		}
		if err := c.fleet.Confirm(ctx, u.Label.Placed().Names()); err != nil {
			return move, err
		}
		u.Memo.released, u.Memo.releasedAt = u.Label, time.Now()
	}
	if move.Pin != (placement.Pin{}) {
		u.After(recheck)
	}
	return move, nil
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}

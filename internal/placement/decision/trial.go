package decision

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

const (
	// ReadyTime is how long a unit may take to be as ready in its new cluster as it was in the old one.
	ReadyTime = 10 * time.Minute
	// maxBaseline keeps a move within the size of an annotation. The further objects of so large a unit are not waited for.
	maxBaseline = 4000
)

// Part is one of a unit's objects that is meant to keep running, as this cluster has it.
type Part struct {
	// Name is its resource and its name.
	Name string
	// Holders are the clusters whose finalizer it has.
	Holders []string
	// Present says that this cluster has a copy, which was made for the present choice.
	Present bool
	// Ready and Wanted count its Pods here, and Scales says that it has replicas. Whole is Ready, or under Split the sum of all clusters.
	Ready, Wanted, Whole int64
	Scales               bool
	// Failed says that its controller has given up, and State words all that.
	Failed bool
	State  string
}

func (u Unit) baseline() map[string]int64 {
	baseline := map[string]int64{}
	for _, p := range u.Parts {
		if p.Ready > 0 && len(baseline) < maxBaseline {
			baseline[origin.Digest(p.Name)] = max(p.Whole, p.Ready)
		}
	}
	return baseline
}

// shortfall says what is not as ready here as it was before a move, or returns nothing. hopeless says that it has failed.
func (u Unit) shortfall(move marks.Move) (what string, hopeless bool) {
	for _, p := range u.Parts {
		before := move.Baseline[origin.Digest(p.Name)]
		switch {
		case !p.Present && (before > 0 || move.Overlap && slices.Contains(p.Holders, move.From)):
			what = cmp.Or(what, p.Name+" was not made there")
		case !p.Present || p.Ready >= min(before, p.Wanted):
		case p.Failed:
			return p.Name + " " + p.State, true
		default:
			what = cmp.Or(what, p.Name+" "+p.State)
		}
	}
	return what, false
}

// judgeMoves ends the trial of each move that has worked, and reports whether it has sent one back. The new cluster judges. The old one
// does only for a new cluster that has fallen silent before it took anything.
func (d *decider) judgeMoves() (sentBack bool) {
	u := d.Unit
	for _, move := range u.Moves {
		if !move.OnTrial() || !u.Label.Includes(move.To) || u.Label.Includes(move.From) || d.Self.Removing {
			continue
		}
		// While the old cluster stops its Pods, the new one cannot start.
		overdue := func() bool {
			return (move.Overlap || !u.HeldBy(move.From)) && d.elapsed(cmp.Or(move.LetGo, move.Since), ReadyTime)
		}
		switch to := d.Fleet.Get(move.To); d.me {
		case move.From:
			if to != nil && to.Stale && !u.HeldBy(move.To) && overdue() {
				d.sendBack(move, "the agent there has stopped")
				return true
			}
		case move.To:
			if what, hopeless := u.shortfall(move); what == "" {
				move.Phase, move.Baseline = marks.Ready, nil
				d.moves = d.moves.With(move)
			} else if (hopeless || overdue()) && d.maySendBack(move, what) {
				d.sendBack(move, what)
				return true
			}
		}
	}
	return false
}

// maySendBack tells of the obstacle, if there is one.
func (d *decider) maySendBack(move marks.Move, what string) bool {
	var nowhere string
	if refusal := takingBack(d.Fleet.Get(move.From)).Refusal(d.Unit.Resources); refusal != "" && d.Fleet != nil {
		nowhere = "that cluster " + refusal
	}
	pin := d.pin(nowhere)
	if pin != (Pin{}) {
		d.after(recheck)
		d.Warning = Warning{Reason: api.ReasonMoveUnfinished, Message: fmt.Sprintf("after its move here, %s. It cannot go back to %s, since %s", what, move.From, pin.Message)}
	}
	return pin == Pin{}
}

// sendBack makes the unit's label stand for the old cluster again. What follows is an ordinary move, or the end of an overlap.
func (d *decider) sendBack(move marks.Move, cause string) {
	d.returns = append(slices.DeleteFunc(slices.Clone(d.returns), func(r marks.Return) bool { return r.To == move.From }), marks.Return{From: move.To, To: move.From, Cause: cause})
	if d.moves = d.moves.Without(move.From); d.Fleet != nil && move.From != d.me {
		d.Confirm = append(d.Confirm, move.From)
	}
	if d.Unit.Label.Placement == "" {
		return
	}
	choice := d.Unit.Label.Placed()
	choice.Members = slices.DeleteFunc(choice.Members, func(m marks.Member) bool { return move.Joined && m.Name == move.To })
	choice.Members = append(choice.Members, marks.Member{Name: move.From})
	for i, m := range choice.Members {
		if move.Split {
			choice.Members[i].Weight = max(m.Weight, 1)
		}
	}
	d.placed = choice.String()
}

// takingBack returns a cluster, which may be nil, as it is to a unit that returns to it.
func takingBack(c *Cluster) *Cluster {
	if c == nil {
		return nil
	}
	open := *c
	open.Draining, open.Unschedulable = false, false
	return &open
}

// refusal is Cluster.Refusal for this unit.
func (d *decider) refusal(c *Cluster, resources []string) string {
	if c != nil {
		if _, returning := d.returns.To(c.Name); returning {
			c = takingBack(c)
		}
	}
	return c.Refusal(resources)
}

func (d *decider) pinOfReturn() Pin {
	back, found := d.returns.To(d.me)
	if !found {
		return Pin{}
	}
	return Pin{PinnedReturned, fmt.Sprintf("its move to %s has failed, where %s: to try again, remove its annotation %s", back.From, back.Cause, api.AnnotationReturned)}
}

// forgetReturns ends the stay of a unit once nothing asks it to leave, or its cluster is going for good.
func (d *decider) forgetReturns() {
	label := d.Unit.Label
	d.returns = slices.DeleteFunc(slices.Clone(d.returns), func(back marks.Return) bool {
		switch {
		case !label.Includes(back.To) || label.Instead == "" && label.Placement == "":
			return back.To == d.me || d.chooses() && d.Fleet.Leads(d.me)
		case back.To == d.me:
			return d.Self.Removing || d.Policy != nil && !d.Policy.ousts(d.Self, d.Unit)
		}
		return d.chooses() && d.Fleet.Get(back.To) == nil
	})
}

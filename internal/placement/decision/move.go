package decision

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

const (
	// answerTime is how long the new cluster may take to accept before the unit counts as pinned.
	answerTime = 3 * time.Second
	// acceptanceLife is how long an acceptance shows that the new cluster's agent runs. An older one is asked for again.
	acceptanceLife = 30 * time.Second
	// ArrivalTime is how long a move stays on record for the new cluster to take the unit, once the old one has let go.
	ArrivalTime = 2 * time.Minute
	// recheck is how often a pin or a refusal is looked at again, since its cause may be in no cache.
	recheck = 10 * time.Second
	// roundTime is how long the last of several clusters stays asked when all have refused.
	roundTime = time.Minute
)

// Pin is why a unit stays in a cluster. The zero Pin is none.
type Pin struct{ Reason, Message string }

// The reasons of a Pin.
const (
	PinnedByTarget    = "Target"
	PinnedByData      = "Data"
	PinnedUnseen      = "NotSyncing"
	PinnedNowhere     = "NoCluster"
	PinnedRunning     = "Running"
	PinnedNotAccepted = "NotAccepted"
	PinnedReturned    = "MoveFailed"
)

// pin returns what keeps the unit from leaving this cluster. nowhere says why no other cluster can take it, if none can.
func (d *decider) pin(nowhere string) Pin {
	switch u := d.Unit; {
	case d.pinOfReturn() != Pin{}:
		return d.pinOfReturn()
	case u.Data[d.me] != "":
		return Pin{PinnedByData, fmt.Sprintf("its data is here, in %s: to leave that behind, first set the label %s to the empty value", u.Data[d.me], api.LabelTarget)}
	case u.Unseen != "":
		return Pin{PinnedUnseen, u.Unseen + " does not sync now, and its objects would be left behind: see the SyncTarget's status"}
	case d.Unreadable != "":
		return Pin{PinnedUnseen, "the agent cannot see the other clusters: " + d.Unreadable}
	case nowhere != "":
		return Pin{PinnedNowhere, nowhere}
	case u.Running != "":
		return Pin{PinnedRunning, u.Running + " has yet to finish here, and would not be run again: wait, or delete it"}
	}
	return Pin{}
}

// leaveByLabel deals with a unit whose label, or choice, names only other clusters, and with one that a drain cannot move.
func (d *decider) leaveByLabel() {
	u := d.Unit
	switch {
	case d.Self.Removing: // Everything stops, whatever the verdict.
	case u.Label.Instead != "" && u.Label.Includes(d.me):
		d.Verdict.Pin = d.pinOfReturn()
	case u.Label.Includes(d.me) || d.staysUnlabelled():
		if d.Self.Draining && !d.Leaving && d.Verdict.Pin == (Pin{}) {
			d.Verdict.Pin = d.pinInDrain()
		}
	case !u.HeldBy(d.me) || !u.Label.Somewhere():
	case slices.Contains(marks.ParsePlaced(cmp.Or(u.Label.Choice, u.Placed)).Lost, d.me):
		d.Verdict.Release = true // It has failed over, and runs elsewhere already.
	case u.Label.Removed(): // The loss of a label is no order to move.
	case d.goesOn(d.moves.From(d.me)):
		d.carryOn(d.moves.From(d.me))
	default:
		to, nowhere := d.namedDestination()
		if d.Verdict.Pin = d.pin(nowhere); d.Verdict.Pin == (Pin{}) {
			d.handOver(to)
		}
	}
}

// pinInDrain says why a drain leaves a unit for which no Placement can choose another cluster.
func (d *decider) pinInDrain() Pin {
	switch label := d.Unit.Label; {
	case label.Target != "":
		return Pin{PinnedByTarget, "its label " + api.LabelTarget + " names this cluster"}
	case label.Placement == "":
		return Pin{PinnedByTarget, "it has lost its label, and stays in this cluster until it gets one"}
	case d.Unreadable != "":
		return d.pin("")
	case d.Fleet == nil:
		return Pin{PinnedByTarget, "an agent with --namespaces follows no Placement: give it the label " + api.LabelTarget}
	case d.Policy == nil:
		return Pin{PinnedNowhere, "there is no Placement " + label.Placement}
	}
	return Pin{}
}

// goesOn reports whether a move has started, and is to end whole. It turns back only for a claim that was bound meanwhile,
// or if no agent is left to take the unit. An agent that has only just stopped may be restarting.
func (d *decider) goesOn(move marks.Move) bool {
	to := d.Fleet.Get(move.To)
	abandoned := d.Fleet != nil && (to == nil || to.Stale || to.Removing)
	return move.UnderWay() && d.Unit.Label.Includes(move.To) && d.Unit.Data[d.me] == "" && !abandoned
}

// namedDestination returns the first cluster of the label's that can take the unit, or else why none can.
func (d *decider) namedDestination() (to, nowhere string) {
	nowhere = "the Placement " + d.Unit.Label.Placement + " has chosen no cluster for it"
	for _, name := range d.Unit.Label.Placed().Names() {
		refusal := d.refusal(d.Fleet.Get(name), d.Unit.Resources)
		if refusal == "" || d.Fleet == nil { // Without a Fleet, only the other's answer can tell.
			return name, ""
		}
		nowhere = "the cluster " + name + " " + refusal
	}
	return "", nowhere
}

// handOver takes this cluster's next step in a move that nothing pins, and reports whether that step starts it.
func (d *decider) handOver(to string) (starts bool) {
	d.Leaving = true
	move, next := d.moves.From(d.me), marks.Move{From: d.me, To: to, Since: d.timestamp(), Resources: d.Unit.Resources}
	next.Overlap = d.overlapsNow(move)
	asked := move.To == to && slices.Equal(move.Resources, d.Unit.Resources)
	accepted := asked && move.Phase == marks.Accepted && d.Now.Sub(move.Since) < acceptanceLife
	// An agent that knows no moves cannot answer, and its heartbeat is all there is to go by.
	cannotAnswer := d.Fleet != nil && d.Fleet.Get(to).Protocol < api.ProtocolMoves
	switch {
	case accepted || cannotAnswer:
		next = d.start(next)
		if d.Fleet != nil {
			d.Confirm = append(d.Confirm, to)
		}
	case asked && move.Phase == marks.Asked:
		if d.elapsed(move.Since, answerTime) {
			d.Verdict.Pin = notAccepted(move)
		}
		return false
	default:
		next.Phase = marks.Asked
	}
	d.moves = d.moves.With(next)
	return next.Phase == marks.Started
}

func notAccepted(move marks.Move) Pin {
	if move.Refusal != "" {
		return Pin{PinnedNotAccepted, "the cluster " + move.To + " " + move.Refusal}
	}
	return Pin{PinnedNotAccepted, "the cluster " + move.To + " has not accepted it: " +
		"check that its agent runs, is of this release, is not paused, and serves this namespace and these kinds"}
}

// forgetMove takes this cluster's move off the unit when it is over, or no longer wanted.
func (d *decider) forgetMove() {
	move := d.moves.From(d.me)
	if d.Leaving || move.From == "" || d.overlapsNow(move) {
		return
	}
	move.LetGo = cmp.Or(move.LetGo, d.timestamp())
	if d.arriving(move) && !d.Self.Removing && (move.OnTrial() || !d.elapsed(move.LetGo, ArrivalTime)) {
		d.moves, d.Leaving = d.moves.With(move), true
		return
	}
	d.moves = d.moves.Without(d.me)
}

// arriving reports whether the old cluster has let go of the unit, and the new one has yet to take all of it, or to be ready.
func (d *decider) arriving(move marks.Move) bool {
	return move.UnderWay() && d.Unit.Label.Includes(move.To) && !d.Unit.HeldBy(move.From) && (move.OnTrial() || !d.Unit.Arrived)
}

func (d *decider) timestamp() time.Time { return d.Now.UTC().Truncate(time.Second) }

// answerMoves is the part of the cluster that is to take the unit.
func (d *decider) answerMoves() {
	for _, move := range d.moves {
		if move.To != d.me || move.From == d.me {
			continue
		}
		away := d.Fleet != nil && d.Unreadable == "" && !d.Fleet.Alive(move.From)
		switch {
		case d.arriving(move) && d.Fleet.Get(move.From) != nil: // The record still binds this cluster to take the unit.
		case away && !d.Unit.HeldBy(move.From):
			d.moves = d.moves.Without(move.From)
		case move.Phase == marks.Asked:
			d.moves = d.moves.With(d.answer(move))
		case away && !slices.Contains(d.Unit.Label.Placed().Lost, move.From):
			d.Warning = Warning{Reason: api.ReasonMoveUnfinished, Message: fmt.Sprintf("its move here is unfinished, since the cluster %s has no running agent: "+
				"start that agent, or if the cluster is gone for good, run: syncer unregister %[1]s --force", move.From)}
		}
	}
}

func (d *decider) answer(move marks.Move) marks.Move {
	move.Refusal = d.refusal(d.Self, move.Resources)
	if move.Refusal == "" && d.CannotStart != "" {
		move.Refusal = "could not start it: " + d.CannotStart
	}
	if move.Refusal == "" {
		move.Phase = marks.Accepted
	} else {
		d.after(recheck)
	}
	return move
}

// IsAsked reports whether this cluster has to answer a move, and would accept it if a dry run went well.
func (f Facts) IsAsked() bool {
	d := decider{Facts: f, returns: f.Unit.Returns}
	return slices.ContainsFunc(f.Unit.Moves, func(m marks.Move) bool {
		return m.To == f.Self.Name && m.Phase == marks.Asked && d.refusal(f.Self, m.Resources) == ""
	})
}

// InDrain returns this cluster as it would be in a drain.
func (c Cluster) InDrain() *Cluster {
	c.Draining, c.Paused, c.Removing = true, false, false
	return &c
}

// Forecast returns what would pin a unit in a drain, or the zero Pin if it would move. The facts' Self must be InDrain.
func Forecast(f Facts) Pin {
	f.Granted = NeedsTurn
	return Decide(f).Verdict.Pin
}

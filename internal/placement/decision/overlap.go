package decision

import (
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// A move overlaps from its start until the old cluster takes the mark off, which it does once the new cluster is Ready. The choice
// names only the new cluster meanwhile, so the mark is all that keeps the old copies.

// start returns a move that has been accepted, as it starts. Where nothing is ready, there is no gap to avoid and nothing to go back to.
func (d *decider) start(move marks.Move) marks.Move {
	placed := d.Unit.Label.Placed()
	move.Phase, move.Joined, move.Split = marks.Started, d.Unit.Label.Target != "" || !placed.Has(move.To), placed.Splits()
	if _, goesBack := d.returns.To(move.To); !goesBack && d.Fleet.understands(api.ProtocolRollouts, []string{move.To}) {
		move.Baseline = d.Unit.baseline()
	}
	move.Overlap = len(move.Baseline) > 0 && d.mayOverlap(move)
	return move
}

func (d *decider) mayOverlap(move marks.Move) bool {
	label := d.Unit.Label
	return label.Placement != "" && d.Unit.Overlaps && (d.Policy == nil && move.Overlap || d.Policy.allowsOverlap(d.Fleet, append(label.Placed().Names(), move.To)...))
}

// overlapsNow reports whether a move of this cluster's is what keeps the unit running here.
func (d *decider) overlapsNow(move marks.Move) bool {
	return !d.Self.Removing && d.Unit.HeldBy(d.me) && isLeaver(move, d.Unit.Label) && d.mayOverlap(move)
}

// carryOn takes this cluster's next step in a move that has started.
func (d *decider) carryOn(move marks.Move) {
	d.Leaving = true
	keepsReplicas := d.Unit.Label.Placed().Splits() && slices.ContainsFunc(d.Unit.Parts, func(p Part) bool { return p.Scales && p.Wanted > 0 })
	if move.Overlap && (!d.overlapsNow(move) || move.Phase == marks.Ready && !keepsReplicas) {
		move.Overlap = false
		d.moves = d.moves.With(move)
	}
	if move.Overlap && move.Phase == marks.Ready && d.elapsed(move.Since, ReadyTime) {
		d.Verdict.Pin = Pin{PinnedNowhere, "the replicas that it still has here are missing elsewhere: one of " +
			strings.Join(d.Unit.Label.Placed().Names(), ", ") + " is dead, or cannot get its share ready"}
	}
	d.Verdict.Release = !move.Overlap
}

func isLeaver(move marks.Move, label marks.Label) bool {
	return move.Overlap && label.Choice != "" && !label.Includes(move.From) && !slices.Contains(label.Placed().Lost, move.From) && label.Placement != ""
}

// arriving reports whether a cluster is new to a unit that its old cluster still serves.
func arriving(moves marks.Moves, cluster string) bool {
	return slices.ContainsFunc(moves, func(m marks.Move) bool { return m.Overlap && m.Joined && m.To == cluster })
}

// leavers returns the clusters that keep running the object beside the chosen ones.
func (o Object) leavers() (names []string) {
	for _, move := range o.Moves {
		if isLeaver(move, o.Label) && slices.Contains(o.Holders, move.From) && (o.Overlaps || move.From == o.Self) {
			names = append(names, move.From)
		}
	}
	return names
}

// linger locates an object in a cluster that is one of those.
func (o Object) linger() marks.Location {
	here, chosen := marks.On(o.Self), o.Label.Placed()
	if o.Single || o.Kind.Role == kinds.Dependency || o.Kind.Autoscales && chosen.Splits() {
		return marks.Location{Label: here}
	}
	location := o.share(here, chosen)
	location.Leaving, location.Frozen = true, o.Moves.From(o.Self).Split && !chosen.Splits()
	return location
}

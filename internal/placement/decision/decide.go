// Package decision says where units run, and whether a workload may stop. It has no client and no clock.
//
// A unit is what moves as one: a Namespace with the objects that follow its label, or an object with a label of its own.
// Every agent calls Decide with the same stored facts, and each writes only what falls to it, so there is no scheduler and
// no election. Locate then applies a unit's Verdict to one of its objects.
package decision

import (
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Facts are all that a decision rests on.
type Facts struct {
	Now time.Time
	// Self is this agent's cluster.
	Self *Cluster
	// Fleet includes this cluster. It is nil for an agent that serves only some namespaces, and so sees no other cluster.
	Fleet Fleet
	// Unreadable says why Fleet and Policy may be out of date. No move starts then.
	Unreadable string
	// CannotStart says why the unit would not start in this cluster now. For a move that is asked of it, that includes a dry run.
	CannotStart string
	// Policy is nil if the unit names no Placement, or one that does not exist.
	Policy *Policy
	Unit   Unit

	// Granted is the Need that the controller has met.
	Granted Need
	// DeferringSince is when a Decision first said Defers. It is zero if none has.
	DeferringSince time.Time
}

// Unit is what is known of one.
type Unit struct {
	// Key spreads units over clusters that are preferred alike.
	Key       string
	Namespace bool
	// Label is the unit's own. Follows says that it has none, and is a part of a Namespace that has one.
	Label   marks.Label
	Follows bool
	// Placed, Moves and Returns are the stored annotations. Placed may be left over from a Placement that the unit no longer names.
	Placed  string
	Moves   marks.Moves
	Returns marks.Returns
	// RollingOut says that some of its clusters wait for an edit.
	RollingOut bool
	// Erased is the choice that an object had before a user replaced it.
	Erased marks.Placed

	// Resources are those of the unit's objects, and Holders the clusters that hold any of these.
	Resources, Holders []string
	// Arrived says that some cluster holds each of its workloads that is meant to keep running.
	Arrived bool
	// Unseen is a synced resource that this agent cannot read now, and of which the unit may have objects.
	Unseen string
	// Running names a Pod or Job that has started in this cluster and has not finished.
	Running string
	// Data names, for each cluster in which the unit has some, what that is. Unless this cluster is about to leave, any claim counts.
	Data map[string]string
	// MayHaveData says that upstream shows a claim in this cluster, bound or not, so that no other would fail over from it.
	MayHaveData bool
	// Anchor is the cluster with the data that the unit needs, if it has to go there.
	Anchor string

	// Parts and Overlaps are known only if this cluster MayLeave. Overlaps says that each workload may run in two clusters at once.
	Parts    []Part
	Overlaps bool

	// RunOnce says that the unit is a Pod or Job by itself, and Started that it has run.
	RunOnce, Started bool
	// NamesClaims says that it must go where the other users of its claims go.
	NamesClaims bool
	// Roomy are the clusters that have reported room for its Pods.
	Roomy []string
}

// HeldBy reports whether a cluster holds any of the unit's objects.
func (u Unit) HeldBy(cluster string) bool { return slices.Contains(u.Holders, cluster) }

// InSeveral reports whether more than one cluster holds the unit, or is chosen for it.
func (u Unit) InSeveral() bool { return len(u.Holders) > 1 || len(u.Label.Placed().Members) > 1 }

// Need is something scarce, which the controller must get before a decision can go ahead.
type Need string

// The needs.
const (
	// NeedsTurn is a place among the few units that leave this cluster at one time.
	NeedsTurn Need = "Turn"
	// NeedsRoom is room in this cluster for the unit's Pods.
	NeedsRoom Need = "Room"
)

// Decision is what one agent makes of a unit.
type Decision struct {
	// Annotations are to be written on the unit, all at once. An empty value removes one. The write leads to another decision.
	Annotations map[string]string
	// Confirm names the SyncTargets that must be read from kcp before that write, since it starts or stops workloads.
	Confirm []string
	// FailedOver names the clusters whose work that write gives to others.
	FailedOver []string

	Verdict Verdict
	Warning Warning

	// Needs asks the controller to get something, and then to decide again.
	Needs Need
	// Defers says that this agent leaves a first choice to others for now.
	Defers bool
	// Leaving says that the unit is on its way out of this cluster, and keeps its turn.
	Leaving bool
	// After is when the time, or something that no cache shows, may change the decision. Zero stands for never.
	After time.Duration
}

// Verdict is what a Decision means for each of the unit's objects in this cluster.
type Verdict struct {
	// Release lets objects stop that the label places elsewhere. Without it they keep running.
	Release bool
	// Pin says why the unit cannot leave, when that is more than a moment's wait.
	Pin Pin
	// Awaits is the cluster in which the unit, which is leaving or has left, has yet to be ready.
	Awaits string
	// FenceAfter is zero unless the unit's workloads are fenced.
	FenceAfter time.Duration
}

// Warning is what the unit's owners should be told. The zero Warning tells nothing.
type Warning struct {
	Reason, Message string
	// Resource limits it to the unit's objects of one resource.
	Resource string
}

// decider is one call of Decide. Its steps edit placed, moves and returns, and what then differs from the unit is written.
type decider struct {
	Facts
	Decision
	me      string
	placed  string
	moves   marks.Moves
	returns marks.Returns
}

// Decide returns this agent's next step for a unit.
func Decide(f Facts) Decision {
	d := &decider{Facts: f, me: f.Self.Name, placed: f.Unit.Placed, moves: f.Unit.Moves, returns: f.Unit.Returns}
	if !d.restoreChoice() && !d.judgeMoves() {
		d.forgetReturns()
		d.answerMoves()
		d.choose()
		d.leaveByLabel()
		d.forgetMove()
		d.forgetChoice()
		d.fence()
		d.warn()
	}
	if d.Verdict.Pin != (Pin{}) {
		d.after(recheck)
	}
	if own := d.Unit.Moves.From(d.me); own.OnTrial() || own.Overlap {
		d.Verdict.Awaits = own.To
	}
	if !d.Self.Paused {
		d.annotate(api.AnnotationPlaced, d.Unit.Placed, d.placed)
		d.annotate(api.AnnotationMoves, d.Unit.Moves.String(), d.moves.String())
		d.annotate(api.AnnotationReturned, d.Unit.Returns.String(), d.returns.String())
	}
	return d.Decision
}

// MayLeave reports whether this cluster could come to let go of the unit, as it can after a move here that fails. Only then must Unit.Running and this cluster's
// Unit.Data be exact, which takes requests.
func (f Facts) MayLeave() bool {
	u := f.Unit
	if slices.ContainsFunc(u.Moves, func(m marks.Move) bool { return m.To == f.Self.Name && m.OnTrial() }) {
		return true
	}
	if !u.HeldBy(f.Self.Name) || !u.Label.Somewhere() {
		return false
	}
	return !u.Label.Includes(f.Self.Name) || f.Policy != nil && f.Policy.ousts(f.Self, u)
}

func (d *decider) annotate(key, stored, wanted string) {
	if stored == wanted {
		return
	}
	if d.Annotations == nil {
		d.Annotations = map[string]string{}
	}
	d.Annotations[key] = wanted
}

func (d *decider) after(delay time.Duration) {
	if d.After == 0 || delay < d.After {
		d.After = delay
	}
}

// elapsed reports whether a period is over, and otherwise has the unit decided again when it is.
func (d *decider) elapsed(since time.Time, period time.Duration) bool {
	rest := period - d.Now.Sub(since)
	if rest > 0 {
		d.after(rest)
	}
	return rest <= 0
}

// granted reports whether a need has been met, and otherwise asks for that.
func (d *decider) granted(need Need) bool {
	if d.Granted != need {
		d.Needs = need
	}
	return d.Granted == need
}

// chooses reports whether this agent can take part in the choices of Placements now.
func (d *decider) chooses() bool { return d.Fleet != nil && d.Unreadable == "" && !d.Self.Paused }

// restoreChoice puts the choice back on an object that was replaced. The finalizers went too, so a new choice would not know
// where the object runs. Several clusters are never put back under the mode One.
func (d *decider) restoreChoice() (restored bool) {
	erased := d.Unit.Erased
	if d.Unit.Label.Placement == "" || d.Unit.Placed != "" || len(erased.Members) == 0 || !d.chooses() {
		return false
	}
	if len(erased.Members) > 1 && d.Policy != nil && d.Policy.Mode == api.ModeOne {
		return false
	}
	d.placed = erased.String()
	return true
}

// forgetChoice takes the choice off a unit that no longer names a Placement, or it would count again with the next. The
// choice stays while several clusters hold the unit, since it has their shares, and while it is all that places the unit.
func (d *decider) forgetChoice() {
	u := d.Unit
	needed := u.Label.Placement != "" || u.Label.Somewhere() && len(u.Holders) > 1 || !u.Label.Set && !u.Follows
	if !needed && d.chooses() && d.Fleet.Leads(d.me) {
		d.placed = ""
	}
}

// fence covers only what could fail over.
func (d *decider) fence() {
	if d.Unit.Label.Includes(d.me) && !d.Unit.MayHaveData {
		d.Verdict.FenceAfter = d.Policy.FenceAfter()
	}
}

// warn puts what keeps a workload here before the Warnings of the other steps.
func (d *decider) warn() {
	u, pin := d.Unit, d.Verdict.Pin
	switch {
	case pin.Reason != "" && pin.Reason != PinnedByTarget:
		d.Warning = Warning{Reason: api.ReasonMoveBlocked, Message: "it keeps running here, since " + pin.Message}
	case d.staysUnlabelled():
		d.Warning = Warning{Reason: api.ReasonUnlabelled, Message: "it keeps running here, although the label that placed it was removed: " +
			"put that back, or to stop it, set " + api.LabelTarget + " to the empty value"}
	case u.Label.Placement == "" || !d.chooses():
	case d.Warning == Warning{}:
		d.warnOfUnsyncedKind()
	}
}

// staysUnlabelled reports whether the unit runs here although it has lost its label.
func (d *decider) staysUnlabelled() bool {
	u := d.Unit
	return u.Label.Removed() && u.Label.Includes(d.me) || !u.Label.Set && !u.Follows && u.HeldBy(d.me)
}

// warnOfUnsyncedKind tells of objects that no chosen cluster can see. The first living agent that can see them speaks.
func (d *decider) warnOfUnsyncedKind() {
	resource := d.unsyncedKind(d.Unit.Label.Placed())
	if resource != "" && d.Self.syncs(resource) && d.Fleet.Speaks(d.me, d.Fleet.syncing(resource)) {
		d.Warning = Warning{Reason: api.ReasonNotPlaced, Resource: resource, Message: "it waits, since no cluster that the Placement " +
			d.Unit.Label.Placement + " has chosen syncs " + resource + ": add that to kinds in their settings, or give the object a label of its own"}
	}
}

// unsyncedKind returns a resource of the unit's that no chosen cluster syncs, as far as all of them can tell now.
func (d *decider) unsyncedKind(placed marks.Placed) string {
	for _, resource := range d.Unit.Resources {
		maySync := func(name string) bool {
			c := d.Fleet.Get(name)
			return c == nil || !c.Alive || !c.Ready || c.Starting || c.Removing || c.syncs(resource)
		}
		if len(placed.Members) > 0 && !slices.ContainsFunc(placed.Names(), maySync) {
			return resource
		}
	}
	return ""
}

// Package plan holds the agent's decisions, as pure functions from facts to an action: Decide for an original and
// its copy, and one each for a mirror, a namespace, a token and the sweep. The promises about deleting, moving
// and running once are all kept or broken here.
package plan

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Facts are all that a decision rests on.
type Facts struct {
	Target string
	// Unschedulable says that the cluster takes nothing new, which is also so in a drain.
	Paused, Unschedulable, Removing bool

	Role    kinds.Role
	RunOnce bool
	// Waits says that the original's present state, or its absence, has yet to reach this cluster's stage.
	Waits bool

	Original *Original // nil if there is none
	Copy     *Copy     // nil if there is none
}

// Original is the upstream object.
type Original struct {
	// Wanted says that it belongs in this cluster. Named says that a workload here asks for it.
	Wanted, Named bool
	// Deleting says that it or its Namespace is being deleted. Finalizing says that it has another party's
	// finalizer, which in a plain cluster would keep it in effect.
	Deleting, Finalizing bool
	// Holders are the targets whose finalizer it carries.
	Holders []string
	// Started and Finished are the progress of a run-once object.
	Started, Finished bool
	// RetainedIn is the target that keeps its data.
	RetainedIn string
}

// Copy is the object of that name which the agent made in the cluster.
type Copy struct {
	// Linked says that it carries the original's UID.
	Linked bool
	// Inherited says that it was made for the workspace whose origin this one has been given.
	Inherited          bool
	Deleting, Retained bool
	// Finished says that it is of a run-once kind, and has an outcome.
	Finished bool
	// Spare says that it is a dependency which came only because something named it, and that nothing in
	// the cluster names it now.
	Spare bool
	// OriginalDeleted says that a watch has reported the deletion of its original, and nobody had forced the
	// agent's finalizer off.
	OriginalDeleted bool
	// Condemned says that its original was deleted while it had to wait for its stage.
	Condemned bool
	// Due says that the sweep has found its time as an orphan to be over.
	Due bool
}

// Action is what to do.
type Action string

// The actions. Those that rest on an original's deletion, move or absence are carried out only after live reads
// have confirmed that.
const (
	Rest    Action = "Rest"
	Sync    Action = "Sync"    // hold the original, apply the copy, report its state
	Observe Action = "Observe" // only report the copy's state
	Replace Action = "Replace" // delete the copy of an earlier object of that name
	Retain  Action = "Retain"  // mark the copy as kept
	Release Action = "Release" // let go of the original
	// DeleteCopy comes with a Reason, which says what must be confirmed first.
	DeleteCopy Action = "DeleteCopy"
	// Adopt makes an orphan the copy of a new original of its name. Where the cluster refuses that update, it is Replace.
	Adopt Action = "Adopt"
	// Conclude reports how a run-once copy that is being deleted has ended, and then lets it go.
	Conclude Action = "Conclude"
	// Abandon reports that a run-once object's copy has vanished with no outcome.
	Abandon Action = "Abandon"
	// ReleaseCopy takes the agent's finalizer off a copy that is being deleted and has no original to report to.
	ReleaseCopy Action = "ReleaseCopy"
	// Orphan leaves the copy until it is due. Then it is deleted, or if it is a claim, RetainOrphan marks it as kept.
	Orphan       Action = "Orphan"
	RetainOrphan Action = "RetainOrphan"

	// Postpone is Sync for an original whose edits must wait for their stage. Condemn marks the copy of one whose deletion must, and
	// lets the original go, so that a rollback can create it anew.
	Postpone Action = "Postpone"
	Condemn  Action = "Condemn"

	WaitForHolder   Action = "WaitForHolder"
	WaitForData     Action = "WaitForData"
	WaitForCapacity Action = "WaitForCapacity"
)

// Reason says why a copy is deleted.
type Reason string

// The reasons.
const (
	// Ordered means that the original was deleted or moved, and waits for this cluster to let go.
	Ordered Reason = "its original was deleted or moved"
	// OriginalGone means that the original was deleted without waiting for the agent.
	OriginalGone Reason = "its original was deleted"
	// Unneeded means that the copy is of a dependency which nothing names any more.
	Unneeded Reason = "nothing needs it"
	// Orphaned means that the copy has had no original for the whole of its grace.
	Orphaned Reason = "it has no original"
)

// Step is an action, and for DeleteCopy its reason.
type Step struct {
	Action Action
	Reason Reason
}

func do(action Action) Step { return Step{Action: action} }

func deleteCopy(reason Reason) Step { return Step{DeleteCopy, reason} }

// Decide returns the next step. Each step changes the facts, and so leads to the one after it.
func Decide(f Facts) Step {
	step := f.next()
	switch action := step.Action; {
	case !f.Waits || f.Removing:
	case action == Sync || action == Adopt || action == Replace:
		return do(Postpone)
	case action == Orphan || step.Reason == OriginalGone || step.Reason == Orphaned:
		return do(Rest)
	case step.Reason == Ordered && f.Original.Deleting && !f.Original.Finalizing:
		return do(Condemn)
	}
	return step
}

func (f Facts) next() Step {
	linked := f.Copy != nil && f.Copy.Linked
	switch {
	case linked && f.Copy.Deleting && f.RunOnce:
		return do(Conclude)
	case linked && (f.Paused || f.Copy.Deleting):
		return do(Observe)
	case f.Paused:
		return do(Rest)
	case linked && f.outlastsDeletion():
		return do(Observe)
	case f.Copy != nil && f.Copy.Deleting && !f.leaving():
		return do(ReleaseCopy)
	case f.leaving():
		return f.leave(linked)
	case f.Original == nil || f.Original.Deleting || !f.Original.Wanted:
		return f.stray()
	case linked && !f.Copy.Retained:
		return do(Sync)
	}
	return f.arrive()
}

func (f Facts) held() bool { return f.Original != nil && slices.Contains(f.Original.Holders, f.Target) }

// outlastsDeletion waits for another party. An order to leave the cluster ends the wait, but for a claim only the
// cluster's removal does: its workload may have gone first, and the finalizer may be there to save its data.
func (f Facts) outlastsDeletion() bool {
	o := f.Original
	return o.Deleting && o.Finalizing && !f.Copy.Retained && !f.Removing && (o.Wanted || f.Role == kinds.Claim)
}

// leaving is the only state in which a deletion or a move is an order.
func (f Facts) leaving() bool { return f.held() && (f.Original.Deleting || !f.Original.Wanted) }

func (f Facts) heldElsewhere() bool {
	return slices.ContainsFunc(f.Original.Holders, func(target string) bool { return target != f.Target })
}

func (f Facts) leave(linked bool) Step {
	switch {
	case !linked && f.RunOnce && f.Original.Started && !f.Original.Finished && !f.Original.Deleting && !f.heldElsewhere():
		return do(Abandon)
	case !linked:
		return do(Release)
	case f.Role != kinds.Claim || f.Original.Deleting && !f.Original.Finalizing:
		return deleteCopy(Ordered)
	case f.Copy.Retained:
		return do(Release)
	}
	return do(Retain)
}

// stray handles a copy that no original vouches for. Absence is not an order.
func (f Facts) stray() Step {
	switch {
	case f.Copy == nil || f.Copy.Retained:
		return do(Rest)
	case f.Copy.Spare:
		return deleteCopy(Unneeded)
	case f.Copy.Condemned:
		return deleteCopy(OriginalGone)
	case f.Role != kinds.Claim && f.Copy.OriginalDeleted:
		return deleteCopy(OriginalGone)
	case !f.Copy.Due:
		return do(Orphan)
	case f.Role == kinds.Claim:
		return do(RetainOrphan)
	}
	return deleteCopy(Orphaned)
}

// arrive handles a wanted original that has no running copy here.
func (f Facts) arrive() Step {
	adopt := f.Copy != nil && (f.Copy.Inherited || f.Role == kinds.Claim)
	switch {
	case f.RunOnce && f.Original.Started && !adopt:
		return f.spent()
	case f.Role != kinds.Dependency && f.heldElsewhere():
		return do(WaitForHolder)
	case f.Original.RetainedIn != "" && f.Original.RetainedIn != f.Target:
		return do(WaitForData)
	case f.Unschedulable && !f.held() && !f.Original.Named && !adopt:
		return do(WaitForCapacity)
	case f.Copy == nil || adopt:
		return do(Sync)
	case f.Copy.OriginalDeleted || f.Copy.Finished:
		return do(Replace)
	}
	return do(Adopt)
}

// spent handles a run-once original whose one copy is not here.
func (f Facts) spent() Step {
	switch {
	case !f.Original.Finished && !f.heldElsewhere():
		return do(Abandon)
	case f.held():
		return do(Release)
	}
	return f.stray()
}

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
	Target                          string
	Paused, Unschedulable, Draining bool

	Role    kinds.Role
	RunOnce bool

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
	Stop    Action = "Stop"    // delete the copy
	Retain  Action = "Retain"  // mark the copy as kept
	Release Action = "Release" // let go of the original
	Drop    Action = "Drop"    // delete the copy of a dependency that nothing needs
	// Withdraw deletes a copy whose original was deleted without waiting for the agent.
	Withdraw Action = "Withdraw"
	// Adopt makes an orphan the copy of a new original of its name. Where the cluster refuses that update, it is Replace.
	Adopt Action = "Adopt"
	// Conclude reports how a run-once copy that is being deleted has ended, and then lets it go.
	Conclude Action = "Conclude"
	// Abandon reports that a run-once object's copy has vanished with no outcome.
	Abandon Action = "Abandon"
	// Discard lets go of a copy that is being deleted and has nobody to report to.
	Discard Action = "Discard"
	// Orphan leaves the copy until it is due. Then Sweep deletes it, and RetainOrphan marks a claim as kept.
	Orphan       Action = "Orphan"
	Sweep        Action = "Sweep"
	RetainOrphan Action = "RetainOrphan"

	WaitForHolder   Action = "WaitForHolder"
	WaitForData     Action = "WaitForData"
	WaitForCapacity Action = "WaitForCapacity"
)

// Decide returns the next action. Each action changes the facts, and so leads to the one after it.
func Decide(f Facts) Action {
	linked := f.Copy != nil && f.Copy.Linked
	switch {
	case linked && f.Copy.Deleting && f.RunOnce:
		return Conclude
	case linked && (f.Paused || f.Copy.Deleting):
		return Observe
	case f.Paused:
		return Rest
	case linked && f.outlastsDeletion():
		return Observe
	case f.Copy != nil && f.Copy.Deleting && !f.leaving():
		return Discard
	case f.leaving():
		return f.leave(linked)
	case f.Original == nil || f.Original.Deleting || !f.Original.Wanted:
		return f.stray()
	case linked && !f.Copy.Retained:
		return Sync
	}
	return f.arrive()
}

func (f Facts) held() bool { return f.Original != nil && slices.Contains(f.Original.Holders, f.Target) }

// outlastsDeletion waits for another party. An order to leave the cluster ends the wait, but for a claim only a
// drain does: its workload may have gone first, and the finalizer may be there to save its data.
func (f Facts) outlastsDeletion() bool {
	o := f.Original
	return o.Deleting && o.Finalizing && !f.Copy.Retained && !f.Draining && (o.Wanted || f.Role == kinds.Claim)
}

// leaving is the only state in which a deletion or a move is an order.
func (f Facts) leaving() bool { return f.held() && (f.Original.Deleting || !f.Original.Wanted) }

func (f Facts) heldElsewhere() bool {
	return slices.ContainsFunc(f.Original.Holders, func(target string) bool { return target != f.Target })
}

func (f Facts) leave(linked bool) Action {
	switch {
	case !linked && f.RunOnce && f.Original.Started && !f.Original.Finished && !f.Original.Deleting && !f.heldElsewhere():
		return Abandon
	case !linked:
		return Release
	case f.Role != kinds.Claim || f.Original.Deleting && !f.Original.Finalizing:
		return Stop
	case f.Copy.Retained:
		return Release
	}
	return Retain
}

// stray handles a copy that no original vouches for. Absence is not an order.
func (f Facts) stray() Action {
	switch {
	case f.Copy == nil || f.Copy.Retained:
		return Rest
	case f.Copy.Spare:
		return Drop
	case f.Role != kinds.Claim && f.Copy.OriginalDeleted:
		return Withdraw
	case !f.Copy.Due:
		return Orphan
	case f.Role == kinds.Claim:
		return RetainOrphan
	}
	return Sweep
}

// arrive handles a wanted original that has no running copy here.
func (f Facts) arrive() Action {
	adopt := f.Copy != nil && (f.Copy.Inherited || f.Role == kinds.Claim)
	switch {
	case f.RunOnce && f.Original.Started && !adopt:
		return f.spent()
	case f.Role != kinds.Dependency && f.heldElsewhere():
		return WaitForHolder
	case f.Original.RetainedIn != "" && f.Original.RetainedIn != f.Target:
		return WaitForData
	case f.Unschedulable && !f.held() && !f.Original.Named && !adopt:
		return WaitForCapacity
	case f.Copy == nil || adopt:
		return Sync
	case f.Copy.OriginalDeleted || f.Copy.Finished:
		return Replace
	}
	return Adopt
}

// spent handles a run-once original whose one copy is not here.
func (f Facts) spent() Action {
	switch {
	case !f.Original.Finished && !f.heldElsewhere():
		return Abandon
	case f.held():
		return Release
	}
	return f.stray()
}

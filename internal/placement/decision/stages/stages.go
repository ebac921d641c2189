// Package stages says how far a unit's edits may go. It has no client and no clock.
//
// Each cluster judges by itself whether it has been healthy on a revision for long enough, and reports that. One agent, the leader, reads
// the reports, and records on the unit which stage is open. No revision is stored: a cluster that waits keeps the copies that it has.
package stages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// remembered is the number of revisions to which a unit can return at once.
const remembered = 4

// Facts are all that the decisions rest on.
type Facts struct {
	Self   *decision.Cluster
	Fleet  decision.Fleet
	Policy *decision.Policy
	Chosen marks.Placed
	// Stored is the unit's record, and Revision the state of the unit that this agent sees.
	Stored   marks.Rollout
	Revision Revision
}

func (f Facts) stageOf(cluster string) int { return f.Policy.Stage(f.Fleet.Get(cluster)) }

func (f Facts) own() int { return f.Policy.Stage(f.Self) }

// stages returns those that have a chosen cluster, in their order.
func (f Facts) stages() (all []int) {
	for _, m := range f.Chosen.Members {
		all = append(all, f.stageOf(m.Name))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// first reports whether there is a choice, and no chosen cluster comes before this one.
func (f Facts) first() bool {
	all := f.stages()
	return len(all) > 0 && f.own() <= all[0]
}

// leader returns the chosen cluster that sees the most kinds, or of several the first by name. It is nil if no agent can lead.
func (f Facts) leader() (leader *decision.Cluster) {
	for _, m := range f.Chosen.Members {
		c := f.Fleet.Get(m.Name)
		if c == nil || !c.Alive || !c.Ready || c.Paused || c.Protocol < api.ProtocolRollouts {
			continue
		}
		if leader == nil || cmp.Or(cmp.Compare(len(leader.Syncs), len(c.Syncs)), cmp.Compare(c.Name, leader.Name)) < 0 {
			leader = c
		}
	}
	return leader
}

// Leads reports whether it falls to this agent to keep the unit's record.
func (f Facts) Leads() bool {
	leader := f.leader()
	return leader != nil && leader.Name == f.Self.Name && !f.Self.Paused
}

// current reports whether the record is about the state that this agent sees.
func (f Facts) current() bool {
	return f.Stored.Recorded() && f.Revision.agrees(f.Self, Revision(f.Stored.Revision), f.leader())
}

// AlwaysOpen reports whether this cluster may apply whatever state the unit has. It does not look at the Revision.
func (f Facts) AlwaysOpen() bool {
	return f.first() && (!f.Stored.Unfinished() || f.own() <= f.Stored.Stage)
}

// Open reports whether this cluster may apply the Revision. No record waits for a cluster that is leaving, so none opens it.
func (f Facts) Open() bool {
	switch {
	case !f.Chosen.Has(f.Self.Name):
		return f.AlwaysOpen()
	case !f.current():
		return f.first() || f.passed()
	}
	return f.Stored.Done || f.own() <= f.Stored.Stage
}

func (f Facts) passed() bool { return slices.Contains(f.Stored.Passed, f.Revision.short()) }

// Halt says why the Revision goes no further, or returns nothing.
func (f Facts) Halt() string {
	if !f.Stored.Halted || !f.current() {
		return ""
	}
	return f.Stored.Explain()
}

// Settled reports whether no report can change what becomes of the Revision.
func (f Facts) Settled() bool {
	if f.current() && (f.Stored.Done || f.Stored.Halted) {
		return true
	}
	return f.passed() || len(f.stages()) < 2
}

// Lead returns what the unit's record is to be. It reads no report if the facts are Settled.
func (f Facts) Lead(reportOf func(cluster string) Report) marks.Rollout {
	next, all := f.Stored, f.stages()
	if !f.current() {
		next = marks.Rollout{Revision: string(f.Revision), Passed: f.Stored.Passed}
	}
	switch {
	case next.Done || next.Halted:
		return next
	case len(all) < 2 && !f.Stored.Unfinished():
		return f.Stored // Nobody waits, so an edit costs no write.
	case next.Unfinished() && f.deserted(next.Stage):
		next.Halted, next.Message = true, "its last cluster has left that stage before the edit had passed there"
		return next
	case f.Settled():
		return f.done()
	}
	next.Stage, next.Stages = max(next.Stage, all[0]), all[len(all)-1]
	reports := map[string]Report{}
	// A failure counts whether or not its cluster still lives.
	for _, name := range slices.Sorted(slices.Values(slices.Concat(f.Chosen.Names(), f.Chosen.Lost))) {
		r := reportOf(name)
		if r.Outcome == "" || !r.Revision.agrees(f.Fleet.Get(name), f.Revision, f.Self) {
			continue
		} else if reports[name] = r; r.Outcome == api.OutcomeFailed {
			next.Halted, next.Message = true, "in "+name+", "+r.Message
			next.Stage = max(f.stageOf(name), f.openedStage())
			return next
		}
	}
	for _, stage := range all[:len(all)-1] {
		next.Stage = max(next.Stage, stage)
		if next.Message = f.awaited(stage, reports); next.Message != "" {
			return next
		}
	}
	return f.done()
}

// deserted reports whether a stage has no cluster any more, not even a dead one. A drain may be what an operator does about a bad edit.
func (f Facts) deserted(stage int) bool {
	return !slices.ContainsFunc(slices.Concat(f.Chosen.Names(), f.Chosen.Lost), func(name string) bool { return f.stageOf(name) == stage })
}

// openedStage is the latest that the record has let have the Revision, or zero.
func (f Facts) openedStage() int {
	if f.current() {
		return f.Stored.Stage
	}
	return 0
}

// awaited says why a stage has not passed, or returns nothing. An agent that has only just stopped may be restarting, and so still counts.
func (f Facts) awaited(stage int, reports map[string]Report) string {
	for _, name := range slices.Sorted(slices.Values(f.Chosen.Names())) {
		c, r := f.Fleet.Get(name), reports[name]
		switch {
		case c == nil || c.Stale || c.Protocol < api.ProtocolRollouts || f.stageOf(name) != stage || r.Outcome == api.OutcomePassed:
		case c.Paused:
			return name + " is paused"
		case r.Message == "":
			return name + " has yet to report"
		default:
			return "in " + name + ", " + r.Message
		}
	}
	return ""
}

// WaitsForSelf reports whether this cluster is the one that the record's message is about.
func (f Facts) WaitsForSelf() bool {
	name := f.Self.Name
	return f.current() && (strings.HasPrefix(f.Stored.Message, name+" ") || strings.HasPrefix(f.Stored.Message, "in "+name+", "))
}

func (f Facts) done() marks.Rollout {
	short := f.Revision.short()
	passed := slices.Insert(slices.DeleteFunc(slices.Clone(f.Stored.Passed), func(other string) bool { return other == short }), 0, short)
	return marks.Rollout{Revision: string(f.Revision), Done: true, Passed: passed[:min(len(passed), remembered)]}
}

// Urgent reports whether a new record changes what a cluster may do, or ends a halt. Any other only informs.
func (f Facts) Urgent(next marks.Rollout) bool {
	all := f.stages()
	return next.Done || next.Halted || f.Stored.Halted || len(all) > 0 && next.Stage > max(all[0], f.openedStage())
}

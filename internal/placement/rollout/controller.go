package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/decision/stages"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/report/board"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// newsTime is how long a report or a record may be out of date where it only informs. A rollout that is quick then writes none of those.
const newsTime = 2 * time.Second

// controller follows the rollouts of units. Its keys are Namespaces, and objects with a label of their own.
type controller struct {
	queue   *queue.Queue[workspace.Ref, memo]
	views   *workspace.Views
	placer  *placement.Placer
	copies  Copies
	board   *board.Board
	gate    *gate
	remarks *report.Remarks
}

type memo struct {
	watch     stages.Watch
	summaries *summaries
	// report and record are since when each has been out of date.
	report, record time.Time
	// warned are the objects that have the Warning of a halt.
	warned *[]workspace.Ref
}

// look is what one reconcile knows.
type look struct {
	placement.Unit
	stages.Facts
	*queue.Turn[memo]
	digests digests
}

func (c *controller) reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[memo]) error {
	if err := cmp.Or(c.placer.Known(), c.views.Resources.Started()); err != nil {
		return err
	}
	u, found := c.placer.Unit(ref)
	if r := c.views.Resources.Get(ref.Resource); r != nil {
		if err := workspace.Listed(r.Upstream, ref.Namespace); err != nil {
			return err
		}
	}
	if !found || !u.Policy.Staged() || !c.concerns(u) {
		return c.forget(ctx, u, turn)
	}
	all, known, err := c.contentsOf(ctx, u, *cmp.Or(turn.Memo.summaries, &summaries{}))
	if err != nil {
		return err
	}
	l := &look{Unit: u, Facts: factsOf(c.placer, u), Turn: turn, digests: all.digests}
	turn.Memo.summaries, l.Revision = &known, stages.NewRevision(string(u.Object.UID), all.byResource)
	c.gate.set(ref, l.digests, l.Facts)
	if l.Self.Paused {
		return nil
	}
	return queue.Worst(c.report(ctx, l), c.lead(ctx, l))
}

// concerns reports whether this cluster is chosen for a unit or still holds a part of it, or syncing waits for a word on it.
func (c *controller) concerns(u placement.Unit) bool {
	self := c.views.Target.Name
	if u.Label.Includes(self) || c.gate.awaited(u.Ref) {
		return true
	}
	originals, _ := c.placer.Originals(u) // Syncing asks again if it has to.
	return slices.ContainsFunc(originals, func(o workspace.Relative) bool { return workspace.Holds(o.Object, self) })
}

// forget also takes the record off a unit that has no stages any more.
func (c *controller) forget(ctx context.Context, u placement.Unit, turn *queue.Turn[memo]) error {
	c.gate.forget(u.Ref)
	c.board.Forget(u.Ref)
	c.warn(turn, nil, "")
	turn.Memo = memo{}
	fleet, self := c.placer.Clusters()
	if self.Paused {
		return nil
	}
	if _, recorded := u.Object.Mark(api.AnnotationRollout); recorded && !u.Object.Deleting && !u.Policy.Staged() && fleet != nil && fleet.Leads(self.Name) {
		if _, err := u.Client.Annotate(ctx, u.Object, api.AnnotationRollout, ""); err != nil {
			return err
		}
	}
	return c.board.Write(ctx, reportName(self.Name, u.Ref), u.Ref, api.ClusterReportSpec{})
}

func reportName(cluster string, unit workspace.Ref) string {
	return cluster + ".rollout-" + origin.Digest(unit.Resource, unit.Namespace) + origin.Digest(unit.Name)
}

func reportIn(spec api.ClusterReportSpec) stages.Report {
	return stages.Report{Revision: stages.Revision(spec.Revision), Outcome: spec.Outcome, Message: spec.Message}
}

// report keeps this cluster's word on the revision.
func (c *controller) report(ctx context.Context, l *look) error {
	name, now := reportName(l.Self.Name, l.Ref), time.Now()
	have := reportIn(board.SpecOf(c.board.Own.Get("", name)))
	want := l.Idle(have)
	if l.Judges() {
		l.Memo.watch.See(l.Revision, now)
		troubles, err := c.troubles(ctx, l)
		if err != nil {
			return err
		}
		var after time.Duration
		want, after = l.Judge(have, troubles, &l.Memo.watch, now)
		l.After(after)
	} else {
		l.Memo.watch = stages.Watch{}
	}
	urgent := want.Outcome != api.OutcomePending || have.Outcome == api.OutcomeFailed || have.Outcome == api.OutcomePassed && have.Revision == want.Revision
	// The record explains the wait for only one cluster, so the others need not say how far they are.
	if !l.due(&l.Memo.report, want != have && (urgent || l.WaitsForSelf()), urgent || have.Revision != want.Revision) {
		return nil
	}
	return c.board.Write(ctx, name, l.Ref, api.ClusterReportSpec{Revision: string(want.Revision), Outcome: want.Outcome, Message: report.Shorten(want.Message)})
}

// lead keeps the unit's record, if that falls to this agent.
func (c *controller) lead(ctx context.Context, l *look) (err error) {
	if !l.Leads() {
		c.board.Forget(l.Ref)
		c.warn(l.Turn, nil, "")
		return nil
	}
	var read func(name string) api.ClusterReportSpec
	if l.Settled() {
		c.board.Forget(l.Ref)
	} else if read, err = c.board.Read(l.Ref); err != nil {
		return err
	}
	c.warn(l.Turn, l.subjects(c.views.Resources), l.Halt())
	next := l.Lead(func(cluster string) stages.Report { return reportIn(read(reportName(cluster, l.Ref))) })
	if !l.due(&l.Memo.record, next.String() != l.Stored.String(), l.Urgent(next)) {
		return nil
	}
	_, err = l.Client.SetMetadata(ctx, l.Object, "annotations", map[string]string{api.AnnotationRollout: next.String()})
	return err
}

// due reports whether something that is out of date is to be written now, and otherwise has the unit come back when it is.
func (l *look) due(since *time.Time, differs, urgent bool) bool {
	*since = cmp.Or(*since, time.Now())
	if rest := newsTime - time.Since(*since); differs && !urgent && rest > 0 {
		l.After(rest)
		return false
	}
	*since = time.Time{}
	return differs
}

// subjects returns the unit and its workloads. A Namespace's Events are in the namespace default, where its team does not look.
func (l *look) subjects(resources *workspace.Resources) []workspace.Ref {
	subjects := []workspace.Ref{l.Ref}
	for ref := range l.digests {
		if r := resources.Get(ref.Resource); r != nil && len(r.PodSpecs) > 0 && ref != l.Ref {
			subjects = append(subjects, ref)
		}
	}
	return subjects
}

// warn gives some objects the Warning of a halt, and takes it from all others.
func (c *controller) warn(turn *queue.Turn[memo], subjects []workspace.Ref, halt string) {
	if halt == "" {
		subjects = nil
	}
	for _, ref := range *cmp.Or(turn.Memo.warned, new([]workspace.Ref)) {
		if !slices.Contains(subjects, ref) {
			c.remarks.Set(ref, api.ReasonRolloutHalted, "")
		}
	}
	for _, ref := range subjects {
		c.remarks.Set(ref, api.ReasonRolloutHalted, "its rollout is "+halt+". Undo the edit, or correct it.")
	}
	if turn.Memo.warned = nil; subjects != nil {
		turn.Memo.warned = &subjects
	}
}

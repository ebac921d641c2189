// Package enforce holds a workspace to a rule of isolation: a new violation is refused, and one that already runs gets a Warning.
package enforce

import (
	"context"
	"errors"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Rule is one that copies must keep. Its methods report a violation as an error from Refuse.
type Rule interface {
	// Covers reports whether the rule is about a resource's objects.
	Covers(*workspace.Resource) bool
	// Admit judges a copy that is about to be made or changed.
	Admit(context.Context, workspace.Proposal) error
	// Audit judges a copy that the cluster has.
	Audit(ctx context.Context, r *workspace.Resource, namespace string, copied *apply.Object) error
}

// Refuse marks an error as a violation of a Rule. It returns nil for nil.
func Refuse(violation error) error {
	if violation == nil {
		return nil
	}
	return &queue.Problem{Err: violation, Reason: api.ReasonNotAllowed}
}

func isViolation(err error) bool {
	problem, ok := errors.AsType[*queue.Problem](err)
	return ok && problem.Reason == api.ReasonNotAllowed
}

// Enforcer holds one workspace to a Rule. Its queue audits running copies, and never changes one.
type Enforcer struct {
	*queue.Queue[workspace.Ref, struct{}]
	rule      Rule
	resources *workspace.Resources
	remarks   *report.Remarks
	copies    Copies
	// refused has the Refs that Admit has turned away, and warned those that Audit has objected to.
	refused, warned sync.Map
}

// Copies is what an Enforcer needs of syncing.
type Copies interface {
	AddGuard(workspace.Guard)
	Wake(workspace.Ref)
}

// Setup adds a Rule to the workspace's guards, and audits the copies that the caches' lists show.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies Copies, rule Rule) *Enforcer {
	e := &Enforcer{rule: rule, resources: views.Resources, remarks: reporter.Remarks, copies: copies}
	e.Queue = report.ChoreQueue(reporter, 1, e.audit)
	copies.AddGuard(e.guard)
	views.Resources.Cluster.Add(ctx, e.copyChanged)
	views.Resources.Upstream.Add(ctx, func(c workspace.ResourceChange) {
		if c.After == nil {
			e.refused.Delete(c.Ref())
		}
	})
	return e
}

// Recheck judges all violators again, after a change that may have cleared them.
func (e *Enforcer) Recheck() {
	for ref := range e.refused.Range {
		e.refused.Delete(ref)
		e.copies.Wake(ref.(workspace.Ref))
	}
	for ref := range e.warned.Range {
		e.Add(ref.(workspace.Ref))
	}
}

func (e *Enforcer) guard(ctx context.Context, p workspace.Proposal) error {
	if !e.rule.Covers(p.Kind) {
		return nil
	}
	err := e.rule.Admit(ctx, p)
	if isViolation(err) && !p.Trial {
		e.refused.Store(p.Ref, true)
	}
	return err
}

// copyChanged passes over what a watch reports of a copy with no Warning, since guard has judged that write.
func (e *Enforcer) copyChanged(c workspace.ResourceChange) {
	if _, warned := e.warned.Load(c.Ref()); warned || c.Listed && e.rule.Covers(c.Resource) && c.Resource.Cluster.Applied(c.After) {
		e.Add(c.Ref())
	}
}

func (e *Enforcer) audit(ctx context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
	err := e.judge(ctx, ref)
	switch {
	case isViolation(err):
		e.warned.Store(ref, true)
		e.remarks.Set(ref, api.ReasonRunsAgainstPolicy, "it is left running, but would be refused now: "+err.Error())
	case err == nil:
		e.warned.Delete(ref)
		e.remarks.Set(ref, api.ReasonRunsAgainstPolicy, "")
	default:
		return err
	}
	return nil
}

func (e *Enforcer) judge(ctx context.Context, ref workspace.Ref) error {
	r := e.resources.Get(ref.Resource)
	if r == nil {
		return nil
	}
	// A Warning needs its original.
	if err := queue.Worst(r.Upstream.Listed(ref.Namespace), r.Cluster.Listed(ref.Namespace)); err != nil {
		return err
	}
	cached := r.Cluster.Get(ref.Namespace, ref.Name)
	if !workspace.Linked(r.Upstream.Get(ref.Namespace, ref.Name), cached) {
		return nil
	}
	copied, err := r.Cluster.Load(ctx, cached)
	if err != nil {
		return err
	}
	return e.rule.Audit(ctx, r, ref.Namespace, copied)
}

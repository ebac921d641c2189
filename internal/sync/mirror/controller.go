// Package mirror shows upstream what the cluster's controllers make of a copy, such as a Deployment's ReplicaSets
// and Pods. It passes a user's edit or deletion of a mirror on to its child.
package mirror

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/sync/status"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	observer   *observer
	translator *translate.Translator
	confirm    *deletion.Confirm
	deletions  *deletion.Deleter
	metrics    *metrics.Metrics
	editor     editor
	backlog    *Backlog
}

// Memo is what is remembered of a mirror between reconciles.
type Memo struct {
	contest, edits pace.Contest
	// marks are the labels and annotations of the last edit.
	marks  string
	agreed agreement
	status status.Writes
	// shown says that the child has had a mirror.
	shown bool
	// descended is the UID of the child, once the cluster has shown that it is the workspace's.
	descended types.UID
}

// pair is one reconcile's knowledge.
type pair struct {
	workspace.Ref
	*queue.Turn[Memo]
	resource  *workspace.Resource
	facts     plan.MirrorFacts
	namespace *watch.Object

	mirror, child *apply.Object
	// taken is another cluster's mirror, which a new one is to replace.
	taken *watch.Object
	// parent is the child's controller in the cluster, and owner what stands for that upstream. A claim may have neither.
	parent workspace.Relative
	owner  *watch.Object
	uids   translate.UIDs
}

// New returns a Controller.
func New(views *workspace.Views, reporter *report.Reporter, peers Peers) *Controller {
	b := &observer{
		scope: views.Scope, resources: views.Resources, lineage: views.Lineage, target: views.Target, fleet: peers.Fleet, namespaces: views.Upstream.Namespaces.Store, crds: views.Upstream.CRDs.Store,
	}
	return &Controller{
		translator: views.Translator, confirm: peers.Confirm, deletions: peers.Deletions, metrics: reporter.Metrics,
		editor: editor{views.Translator, reporter.Remarks, b}, backlog: &Backlog{}, observer: b,
	}
}

// Reconcile takes one step.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	defer c.backlog.Done(ref, time.Now())
	p := &pair{Ref: ref, Turn: turn}
	if err := c.observer.observe(ctx, p); err != nil {
		return err
	}
	if p.child == nil {
		turn.Memo = Memo{}
	} else if p.mirror != nil {
		turn.Memo.shown = true
	}
	if p.child != nil && p.facts.Child.Descends {
		turn.Memo.descended = p.child.UID
	}
	switch plan.DecideMirror(p.facts) {
	case plan.Show:
		return queue.Worst(c.tend(ctx, p), c.show(ctx, p))
	case plan.Hide:
		return c.hide(ctx, p)
	case plan.Terminate:
		return workspace.DeleteMirror(ctx, p.resource.Upstream, p.mirror.Object)
	case plan.DeleteChild:
		return c.deleteChild(ctx, p)
	case plan.Expire:
		return p.expire(ctx)
	case plan.Disown:
		return queue.Problemf(api.ReasonUnproven, "nothing in the cluster shows that this claim is the workspace's, so it is not followed, and deleting "+
			"its mirror leaves it there: the cluster's operator can give it the label %s=%s", api.LabelOrigin, c.translator.Origin)
	}
	return nil
}

// tend makes the changes to a shown child that a deletion can leave to be done.
func (c *Controller) tend(ctx context.Context, p *pair) error {
	child, facts := workspace.Relative{Object: p.child.Object, Resource: p.resource}, p.facts.Child
	switch {
	case p.facts.Paused || p.mirror == nil:
	case facts.Deleting:
		return c.deletions.Hasten(ctx, p.mirror.Object, p.resource, p.child)
	case deletion.Spared(child.Object) && (facts.Released || p.owner != nil && !p.facts.Ending && len(p.mirror.Owners()) == 1 && translate.ParentAmong(p.mirror.Owners()) != nil):
		_, err := deletion.Unspare(ctx, child)
		return err
	case facts.Released:
		return c.deletions.Vouch(ctx, child) // It may have been made just as its controller was deleted.
	}
	return nil
}

func (c *Controller) show(ctx context.Context, p *pair) error {
	r := p.resource
	if r.Role == kinds.Claim && p.parent.Object == nil && !r.Cluster.Labelled(p.child.Object) {
		// The label is the proof that outlasts its StatefulSet.
		_, err := r.Cluster.Label(ctx, p.child.Object, api.LabelOrigin, c.translator.Origin)
		return err
	}
	parent, err := p.loadParent(ctx)
	if err != nil {
		return err
	}
	if p.uids, err = c.observer.uids(p); err != nil {
		return err
	}
	if parent != nil && r.Revision {
		parent.HistoryElsewhere = !c.observer.speaksFor(p.owner)
	}
	if err := c.apply(ctx, p, parent); err != nil || !r.Served.UpstreamStatus {
		return err
	}
	status := translate.MirrorStatus(p.mirror.Content, p.child.Content)
	if parent != nil && parent.Exact && c.observer.splits(p.owner) {
		status = translate.WithSplitReady(status, parent.Object)
	}
	if parent != nil && parent.Exact && hasFailed(p.owner) {
		status = translate.WithOwnersFailure(status, parent.Object)
	}
	_, pause, err := p.Memo.status.Push(ctx, r, p.mirror, p.child, status, c.metrics)
	p.After(pause)
	return err
}

func (c *Controller) apply(ctx context.Context, p *pair, parent *translate.Parent) (err error) {
	if p.mirror == nil {
		if err := c.confirmAPI(ctx, p); err != nil {
			return err
		}
		first := c.translator.Mirror(p.resource.Kind, p.child.Content, p.Namespace, parent, nil, p.uids).Object
		if p.taken != nil {
			first.SetResourceVersion(p.taken.ResourceVersion)
		}
		c.confine(p, first)
		if p.mirror, err = p.resource.Upstream.Apply(ctx, first, p.taken); apierrors.IsConflict(err) {
			return revealRival(ctx, p)
		}
		return err
	}
	if hasAudience(p.mirror.Object) && len(translate.UsersOwners(p.mirror.Owners())) > 0 {
		if p.mirror, err = reveal(ctx, p.resource, p.mirror.Object); err != nil {
			return err
		}
	}
	if p.facts.Child.Collected {
		return nil
	}
	show := func(child *unstructured.Unstructured) *translate.Copy {
		return c.translator.Mirror(p.resource.Kind, child, p.Namespace, parent, p.mirror.Content, p.uids)
	}
	want := show(p.child.Content)
	edit, err := c.editor.pass(ctx, p, want, show)
	switch {
	case err != nil || edit == postponed:
		return err
	case edit == passed:
		want = show(p.child.Content)
	}
	if err := p.keepOwners(ctx, want.Object); err != nil {
		return err
	}
	// Where upstream's lists are atomic, applying the agent's finalizer would take off those of others.
	shared := p.resource.Served.ServerSideApplyOnly && p.facts.Mirror.Held && len(p.mirror.Finalizers) > 1
	if shared {
		want.Object.SetFinalizers(nil)
	}
	difference := workspace.Compare(p.mirror, want)
	if edit == passed { // The stamp may be the same, but the agent must own the edited values to tell them from the next edit.
		difference = workspace.Difference{Edited: true}
	}
	if difference == (workspace.Difference{}) {
		p.agree()
		return nil
	}
	if difference.Drift != "" {
		if pause := p.Memo.contest.Repair(time.Now()); pause > 0 {
			p.After(pause)
			return nil
		}
	}
	c.editor.undone(p, difference.Drift)
	if shared {
		want.Object.SetFinalizers(p.mirror.Finalizers)
	}
	c.confine(p, want.Object)
	want.Object.SetResourceVersion(p.mirror.ResourceVersion) // An edit may be on its way.
	if p.mirror, err = p.resource.Upstream.Apply(ctx, want.Object, p.mirror.Object); err == nil {
		p.agree()
	}
	return err
}

// confirmAPI keeps a mirror from being made while kcp deletes its CRD, and would wait for it to go. A mirror that has
// gone may be the first sign of that, and so then the cache is not enough.
func (c *Controller) confirmAPI(ctx context.Context, p *pair) error {
	if c.observer.crdDeleting(p.resource) {
		return queue.ErrStale
	} else if !p.Memo.shown {
		return nil
	}
	if deleting, err := c.confirm.APIDeleting(ctx, p.resource, p.Ref, p.taken); deleting || err != nil {
		return cmp.Or(err, queue.ErrStale)
	}
	return nil
}

func (p *pair) loadParent(ctx context.Context) (*translate.Parent, error) {
	if p.owner == nil {
		return nil, nil
	}
	r := p.parent.Resource
	owner, err := r.Upstream.Load(ctx, p.owner)
	if err != nil {
		return nil, err
	}
	parent := &translate.Parent{Kind: r.Kind, Object: owner.Content}
	if p.resource.Revision {
		// A Deployment's controller copies its annotations to the ReplicaSet that has its present template.
		copied, err := r.Cluster.Load(ctx, p.parent.Object)
		if err != nil {
			return nil, err
		}
		parent.Current = translate.UpstreamGeneration(copied.Content) == owner.Content.GetGeneration()
		parent.Exact = parent.Current && translate.StampOf(copied.Content).Source == translate.StampOf(p.child.Content).Source
	}
	return parent, nil
}

// expire deletes a child if the cluster still has its parent as it is known.
func (p *pair) expire(ctx context.Context) error {
	if err := p.parent.Resource.Cluster.Confirm(ctx, p.parent.Namespace, p.parent.Name, p.parent.Object); err != nil {
		return err
	}
	return p.resource.Cluster.Delete(ctx, p.child.Object, metav1.DeletePropagationBackground)
}

// hide removes the mirror, and leaves the child.
func (c *Controller) hide(ctx context.Context, p *pair) error {
	return workspace.RemoveMirror(ctx, p.resource.Upstream, p.mirror.Object, c.translator.Target)
}

package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	observer *observer
	Backlog  *Backlog
}

// Fleet is what mirrors need to know of the workspace's other clusters.
type Fleet interface {
	// Alive reports whether there is a cluster of that name whose agent reports.
	Alive(cluster string) bool
	// SpeaksFor reports whether this cluster is the first living one of some, in the order that holds for an original, which may be nil.
	SpeaksFor(original *watch.Object, among []string) bool
	// Large reports whether there are so many clusters that each agent is to watch only its own mirrors.
	Large() bool
	// OnPeersChange calls a function whenever another cluster comes, goes or changes what it syncs.
	OnPeersChange(context.Context, func())
}

// Peers are what mirrors need of the rest of syncing, and of placement.
type Peers struct {
	Confirm   *deletion.Confirm
	Deletions *deletion.Deleter
	Fleet     Fleet
}

// Setup returns the queue of a workspace's mirrors, and says what wakes it. The queue has fewer workers than that of the
// workloads, so that a flood of mirrors leaves most of both servers to users' edits.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers) *Triggers {
	c := New(views, reporter, peers)
	t := &Triggers{observer: c.observer, Backlog: c.backlog}
	t.Queue = report.ObjectQueue(reporter, "mirror", views.Options.Workers/4, c.Reconcile)
	views.Resources.Upstream.Add(ctx, t.objectChanged)
	views.Resources.Cluster.Add(ctx, t.objectChanged)
	views.Upstream.Namespaces.OnChange(ctx, t.namespaceChanged)
	views.Upstream.CRDs.OnChange(ctx, t.crdChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](t.AddAll))
	peers.Deletions.Options.Graces.Add(ctx, t.Add)
	peers.Fleet.OnPeersChange(ctx, t.AddAll)
	setupLost(ctx, views, reporter, peers.Fleet)
	setupLookalikes(ctx, views, reporter)
	return t
}

// Add queues a child, for whose mirror the statuses in its namespace then wait.
func (t *Triggers) Add(ref workspace.Ref) {
	t.Backlog.Add(ref, time.Now())
	t.Queue.Add(ref)
}

// objectChanged is told of each change on either side.
func (t *Triggers) objectChanged(c workspace.ResourceChange) {
	r, ref := c.Resource, c.Ref()
	if t.concerns(r, ref) || workspace.IsMirror(c.Before, t.observer.target.Name) || c.After == nil && r.Mirrored {
		t.Add(ref)
	}
	if !t.mattersToChildren(c) {
		return
	}
	for _, child := range t.observer.parents.Users(workspace.Ref{Resource: r.Served.Kind, Namespace: ref.Namespace, Name: ref.Name}) {
		t.Add(child)
	}
	if claims := t.observer.resources.Get(kinds.Claims); claims != nil && r.ClaimTemplates != "" {
		t.add(claims, claims.Cluster.In(ref.Namespace), nil)
	}
}

// mattersToChildren reports whether a change to an object can change its children's mirrors.
func (t *Triggers) mattersToChildren(c workspace.ResourceChange) bool {
	if c.Resource.Selector != "" || c.CameOrWent() || c.After.Deleting || sharedHoldersChanged(c) {
		return true
	}
	wasApplied, isApplied := c.Before.Managers != nil, c.After.Managers != nil
	// The mirror of a revision shows a part of the workload's status, if that is split or has failed.
	return workspace.UpstreamUID(c.Before) != workspace.UpstreamUID(c.After) || wasApplied != isApplied ||
		!isApplied && (t.observer.splits(c.After) || hasFailed(c.Before) != hasFailed(c.After))
}

func hasFailed(original *watch.Object) bool {
	return len(original.Finalizers) > 1 && original.Whole() && original.Mentions(translate.DeadlineExceeded)
}

// sharedHoldersChanged reports whether a cluster has taken or let go of an object that several clusters hold, or did until now.
func sharedHoldersChanged(c workspace.ResourceChange) bool {
	var before, after []string
	if c.Before != nil {
		before = c.Before.Finalizers
	}
	if c.After != nil {
		after = c.After.Finalizers
	}
	return !slices.Equal(before, after) && max(len(api.Holders(before)), len(api.Holders(after))) > 1
}

func (t *Triggers) concerns(r *workspace.Resource, ref workspace.Ref) bool {
	child := r.Cluster.Get(ref.Namespace, ref.Name)
	return r.Mirrored && child != nil && child.Managers == nil || workspace.IsMirror(r.Upstream.Get(ref.Namespace, ref.Name), t.observer.target.Name)
}

// namespaceChanged queues all that is in an upstream Namespace.
func (t *Triggers) namespaceChanged(c watch.Change) {
	if name := c.Latest().Name; c.CameOrWent() || workspace.LabelOf(c.Before) != workspace.LabelOf(c.After) {
		for _, r := range t.observer.resources.All() {
			t.add(r, r.Cluster.In(name), r.Upstream.In(name))
		}
	}
}

// crdChanged queues the mirrors that were made just as their CRD's deletion began.
func (t *Triggers) crdChanged(c watch.Change) {
	if c.After != nil && c.After.Deleting {
		t.AddAll()
	}
}

// AddAll queues every child and mirror.
func (t *Triggers) AddAll() {
	for _, r := range t.observer.resources.All() {
		t.add(r, r.Cluster.All(), r.Upstream.All())
	}
}

func (t *Triggers) add(r *workspace.Resource, cluster, upstream []*watch.Object) {
	add := func(namespace, name string) {
		if ref := (workspace.Ref{Resource: r.Name, Namespace: namespace, Name: name}); t.concerns(r, ref) {
			t.Add(ref)
		}
	}
	for _, o := range cluster {
		add(r.Cluster.NamespaceOf(o), o.Name)
	}
	for _, o := range upstream {
		add(o.Namespace, o.Name)
	}
}

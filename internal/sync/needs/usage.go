package needs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

const (
	// spareTime is how long a dependency must be unused before it goes. It bridges the moment between a Pod and its
	// replacement, and the lag of the Pods' watch.
	spareTime = 3 * time.Second
	// batchTime gathers the changes in a namespace into one look at it.
	batchTime = 500 * time.Millisecond
)

// Usage finds out whether the cluster still uses what upstream no longer asks for.
type Usage struct {
	resources *workspace.Resources
	pods      workspace.View
	needs     *Graph
	// kept has the objects that stay only for what else is in their namespace.
	kept graph.Graph[workspace.Ref]
}

// NewUsage returns the Usage of a workspace, which follows the changes on both sides until the context ends.
func NewUsage(ctx context.Context, views *workspace.Views, needs *Graph) *Usage {
	u := &Usage{resources: views.Resources, pods: views.Cluster.Pods, needs: needs}
	changed := func(c workspace.ResourceChange) { u.changed(c.Change) }
	views.Resources.Upstream.Add(ctx, changed)
	views.Resources.Cluster.Add(ctx, changed)
	views.Cluster.Pods.OnChange(ctx, u.changed)
	return u
}

// UnusedSince is what is remembered of one object between calls of InUse.
type UnusedSince struct{ time time.Time }

// InUse reports whether a copy or a live Pod names an object, did a moment ago, or may for all that the caches
// know. It also says when to ask again, if no change will.
func (u *Usage) InUse(ctx context.Context, ref workspace.Ref, memo *UnusedSince) (bool, time.Duration, error) {
	u.Follow(ref, ref.Namespace)
	if named, err := u.named(ctx, ref); named || err != nil {
		*memo = UnusedSince{}
		switch {
		case !errors.Is(err, watch.ErrNotListed):
			return true, 0, err
		case queue.Quiet(err):
			return true, time.Second, nil
		}
		return true, time.Minute, nil
	}
	if memo.time.IsZero() {
		memo.time = time.Now()
	}
	rest := spareTime - time.Since(memo.time)
	return rest > 0, rest, nil
}

func (u *Usage) named(ctx context.Context, ref workspace.Ref) (bool, error) {
	users, err := u.resources.Where(ref.Namespace, func(r *workspace.Resource) bool {
		return r.Synced && (len(r.PodSpecs) > 0 || len(r.SecretNames) > 0 && ref.Resource == kinds.Secrets ||
			slices.Contains(slices.Collect(maps.Values(r.Annotations)), ref.Resource))
	})
	if err = cmp.Or(err, u.pods.Listed(ref.Namespace)); err != nil {
		return false, err
	}
	governor := u.resources.Get(ref.Resource)
	for _, r := range users {
		copies := slices.DeleteFunc(r.Cluster.In(ref.Namespace), func(o *watch.Object) bool { return !r.Cluster.Applied(o) })
		if governor != nil && governor.Governs && len(copies) > 0 {
			return true, nil
		}
		if found, err := anyNames(ctx, r.Cluster, r.Kind, copies, ref); found || err != nil {
			return found, err
		}
	}
	return anyNames(ctx, u.pods, kinds.PodKind, u.pods.In(ref.Namespace), ref)
}

func anyNames(ctx context.Context, view workspace.View, kind kinds.Kind, objects []*watch.Object, ref workspace.Ref) (bool, error) {
	for _, o := range objects {
		if !o.Mentions(ref.Name) {
			continue
		}
		user, err := view.Load(ctx, o)
		if err != nil {
			return false, err
		}
		if (!kind.IsPod || !translate.Finished(user.Content)) &&
			slices.Contains(translate.References(kind, user.Content), podspec.Reference{Resource: ref.Resource, Name: ref.Name}) {
			return true, nil
		}
	}
	return false, nil
}

// Follow has an object reconciled after any change in a namespace, until Forget.
func (u *Usage) Follow(ref workspace.Ref, namespace string) {
	u.kept.Set(ref, []workspace.Ref{workspace.NamespaceRef(namespace)})
}

// Forget ends Follow and InUse.
func (u *Usage) Forget(ref workspace.Ref) { u.kept.Set(ref, nil) }

// changed is told of the changes in the workspace's namespaces, on either side.
func (u *Usage) changed(c workspace.Change) {
	for _, ref := range u.kept.Users(workspace.NamespaceRef(c.Namespace)) {
		u.needs.QueueOf(ref).AddAfter(ref, batchTime)
	}
}

package mirror

import (
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// maxParents ends a walk along the parents of a mirror, which a user can make into a ring.
const maxParents = 8

// lost marks the mirrors of a cluster whose agent no longer reports, where this cluster runs their workload too: after a
// failover, or under Each or Split. The Pods then show as Unknown, and the revisions leave the workload's history. That agent
// puts both right when it returns. Changes to mirrors do not wake this controller, so the two cannot fight over them.
type lost struct {
	resources *workspace.Resources
	fleet     Fleet
	target    string
}

// setupLost starts that controller. Its keys are namespaces.
func setupLost(ctx context.Context, views *workspace.Views, reporter *report.Reporter, fleet Fleet) {
	l := lost{resources: views.Resources, fleet: fleet, target: views.Target.Name}
	namespaces := report.ChoreQueue(reporter, 1, l.reconcile)
	views.Resources.Upstream.Add(ctx, func(c workspace.ResourceChange) {
		if len(c.Resource.PodSpecs) > 0 && sharedHoldersChanged(c) {
			namespaces.Add(c.Namespace)
		}
	})
	fleet.OnPeersChange(ctx, func() {
		for _, r := range views.Resources.All() {
			for _, o := range r.Upstream.All() {
				if len(r.PodSpecs) > 0 && len(api.Holders(o.Finalizers)) > 1 {
					namespaces.Add(o.Namespace)
				}
			}
		}
	})
}

func (l lost) reconcile(ctx context.Context, namespace string, _ *queue.Turn[struct{}]) error {
	if err := l.resources.Started(); err != nil {
		return err
	}
	if !l.fleet.Alive(l.target) {
		return nil // An agent that does not hear its own heartbeat cannot judge those of others.
	}
	errs := []error{l.revealSilent(ctx, namespace)}
	for _, r := range l.resources.All() {
		if !r.IsPod && !r.Revision {
			continue
		}
		errs = append(errs, workspace.Listed(r.Upstream, namespace))
		for _, o := range r.Upstream.In(namespace) {
			if mirror := workspace.MirrorOf(o); mirror != nil && !l.fleet.Alive(mirror.Target) {
				errs = append(errs, l.mark(ctx, r, o, mirror.Target))
			}
		}
	}
	return queue.Worst(errs...)
}

// speaksFor reports whether this is the first living cluster of those that hold an original, which may be nil.
func (l lost) speaksFor(original *watch.Object) bool {
	return workspace.Holds(original, l.target) && l.fleet.SpeaksFor(original, api.Holders(original.Finalizers))
}

// revealSilent brings into sight the mirrors of the silent clusters that hold a workload for which this one speaks.
func (l lost) revealSilent(ctx context.Context, namespace string) (err error) {
	silent := sets.New[string]()
	for _, r := range l.resources.All() {
		for _, o := range r.Upstream.In(namespace) {
			if len(r.PodSpecs) > 0 && l.speaksFor(o) {
				silent.Insert(slices.DeleteFunc(api.Holders(o.Finalizers), l.fleet.Alive)...)
			}
		}
	}
	for cluster := range silent {
		err = queue.Worst(err, revealAll(ctx, l.resources, namespace, cluster))
	}
	return err
}

func (l lost) mark(ctx context.Context, r *workspace.Resource, cached *watch.Object, cluster string) error {
	mirror, err := r.Upstream.Load(ctx, cached)
	if err != nil {
		return err
	}
	if original, err := l.originalOf(ctx, mirror.Object); !l.speaksFor(original) {
		return err
	}
	if r.Revision {
		if owners := translate.OutOfHistory(mirror.Owners()); !reflect.DeepEqual(owners, mirror.Owners()) {
			_, err = r.Upstream.SetMetadata(ctx, mirror.Object, "ownerReferences", owners)
		}
	} else if status := translate.LostStatus(mirror.Content, cluster, time.Now()); status != nil {
		_, err = r.Upstream.SetStatus(ctx, mirror.Object, status, apply.StatusOptions{Subresource: r.Served.UpstreamStatus, Shared: true})
	}
	return err
}

// originalOf returns the original from which a whole mirror descends, or nil.
func (l lost) originalOf(ctx context.Context, o *watch.Object) (*watch.Object, error) {
	for range maxParents {
		ref := translate.ParentAmong(o.Owners())
		if ref == nil {
			break
		}
		r, err := l.resources.OfKind(ref.APIVersion, ref.Kind)
		if r == nil {
			return nil, err
		}
		parent := r.Upstream.Get(o.Namespace, ref.Name)
		if parent == nil || parent.UID != ref.UID {
			return nil, workspace.Listed(r.Upstream, o.Namespace)
		} else if workspace.MirrorOf(parent) == nil {
			return parent, nil
		}
		if o, err = r.Upstream.Whole(ctx, parent); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

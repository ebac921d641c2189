package mirror

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// In a large fleet, only a mirror's own cluster watches it; see api.LabelsAudience. A mirror is revealed to all, for good, as soon
// as it concerns another cluster: that cluster has a child of the same name, a user has given the mirror another owner, or its own
// cluster has fallen silent. Claims always concern the others, since they show where data is.

func hasAudience(o *watch.Object) bool {
	return slices.ContainsFunc(api.LabelsAudience[:], func(key string) bool {
		_, set := o.Mark(key)
		return set
	})
}

// confine gives a wanted mirror the labels, if it is new in a large fleet or has them already.
func (c *Controller) confine(p *pair, want *unstructured.Unstructured) {
	isNew := p.mirror == nil && p.taken == nil && p.resource.Role != kinds.Claim && c.observer.fleet.Large()
	if isNew || p.mirror != nil && hasAudience(p.mirror.Object) {
		want.SetLabels(labels.Merge(want.GetLabels(), api.Audience(c.translator.Target)))
	}
}

// reveal takes the labels off, whatever else has changed.
func reveal(ctx context.Context, r *workspace.Resource, o *watch.Object) (*apply.Object, error) {
	removed := map[string]any{}
	for _, key := range api.LabelsAudience {
		removed[key] = nil
	}
	return r.Upstream.Merge(ctx, o, map[string]any{"metadata": map[string]any{"uid": o.UID, "labels": removed}})
}

// revealRival is for a mirror that could not be made, since something has its name. That may be out of this agent's sight.
func revealRival(ctx context.Context, p *pair) error {
	rival, err := p.resource.Upstream.Fetch(ctx, p.Namespace, p.Name)
	if hasAudience(rival) && p.resource.Upstream.Get(p.Namespace, p.Name) == nil {
		_, err = reveal(ctx, p.resource, rival)
	}
	return cmp.Or(err, queue.ErrStale)
}

// revealAll reveals one cluster's mirrors in a namespace.
func revealAll(ctx context.Context, resources *workspace.Resources, namespace, cluster string) error {
	for _, r := range resources.All() {
		if !r.Mirrored {
			continue
		}
		hidden, err := r.Upstream.Select(ctx, namespace, api.Audience(cluster))
		for _, o := range hidden {
			if err == nil && workspace.IsMirror(o, cluster) && hasAudience(o) {
				_, err = reveal(ctx, r, o)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package placement

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/override"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Override returns an original as the overrides of its Placement make it for this cluster. That is the original itself if none holds.
// overridden says that its copy has had some. Such a copy stays as it is while the Placement or the label is missing, or sends it away.
func (p *Placer) Override(ctx context.Context, r *workspace.Resource, original *unstructured.Unstructured, overridden bool) (*unstructured.Unstructured, error) {
	if !overridden && p.OverridesFor(r.GroupKind(), original.GetName()) == nil {
		return original, nil
	}
	own := marks.LabelOf(r.Kind, original)
	label := own.Or(workspace.LabelOf(p.views.Upstream.Namespaces.Get("", original.GetNamespace())))
	if overridden && (label.Removed() || !label.Set && r.Role == kinds.Workload) {
		return nil, queue.Problemf(api.ReasonOverride, "it stays as it is, since it has overrides from a Placement, and has lost its label: give it one")
	}
	if overridden && p.leftOut(label) {
		return nil, queue.Problemf(api.ReasonOverride, "it stays as it is until it has left %s, since it has overrides from a Placement, and its label "+
			"no longer stands for that cluster", p.views.Target.Name)
	}
	var names []string
	if label.Placement != "" {
		names = append(names, label.Placement)
	}
	if !own.Set && r.Name == kinds.ConfigMaps {
		var err error
		if names, err = p.addUsersPlacements(ctx, names, original); err != nil {
			return nil, err
		}
	}
	if err := p.Known(); err != nil && names != nil {
		return nil, err
	}
	var all override.Set
	for _, name := range names {
		if policy := p.policy(name); policy != nil {
			all = append(all, override.Of(name, policy.PlacementSpec)...)
		} else if overridden {
			return nil, queue.Problemf(api.ReasonOverride, "it stays as it is, since it has overrides from the Placement %s, which is missing: "+
				"create that again, or give the object another label", name)
		}
	}
	changed, err := all.Apply(r.Kind, original, override.Cluster{Name: p.views.Target.Name, Labels: p.ownLabels()})
	if err != nil {
		return nil, &queue.Problem{Err: err, Reason: api.ReasonOverride}
	}
	return changed, nil
}

// leftOut reports whether a label names another cluster, or a Placement that does not select this one. Under Split, the copy must keep
// following, or it could not give up its replicas.
func (p *Placer) leftOut(label marks.Label) bool {
	if label.Placement == "" {
		return label.Somewhere() && !label.Includes(p.views.Target.Name)
	}
	policy := p.policy(label.Placement)
	return policy != nil && !policy.Selects(p.self()) && !label.Placed().Splits()
}

// addUsersPlacements adds those of the workloads that name a ConfigMap.
func (p *Placer) addUsersPlacements(ctx context.Context, names []string, original *unstructured.Unstructured) ([]string, error) {
	units, err := p.UnitsIn(original.GetNamespace())
	for _, u := range units {
		if u.Resource == kinds.Namespaces || slices.Contains(names, u.Label.Placement) {
			continue
		}
		user := p.views.Resources.Get(u.Resource)
		whole, err := u.Client.Load(ctx, u.Object)
		if err != nil || user == nil {
			return nil, cmp.Or(err, queue.ErrStale)
		}
		if slices.Contains(translate.References(user.Kind, whole.Content), podspec.Reference{Resource: kinds.ConfigMaps, Name: original.GetName()}) {
			names = append(names, u.Label.Placement)
		}
	}
	return names, err
}

// relocateOverriddenConfigMaps is for when a workload in their namespace has come to name another Placement.
func (c *controller) relocateOverriddenConfigMaps(namespace string) {
	r := c.views.Resources.Get(kinds.ConfigMaps)
	if r == nil {
		return
	}
	for _, o := range r.Cluster.In(namespace) {
		if c.fleet.OverridesFor(r.GroupKind(), o.Name) != nil {
			c.verdicts.changes.Notify(workspace.Ref{Resource: r.Name, Namespace: namespace, Name: o.Name})
		}
	}
}

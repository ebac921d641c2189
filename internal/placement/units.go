package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/override"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Unit is a Namespace or an object that names a Placement.
type Unit struct {
	workspace.Ref
	// Object has the label, and Client is that of its resource.
	Object *watch.Object
	Client apply.Client
	Label  marks.Label
	// Policy is nil if there is no such Placement.
	Policy *decision.Policy
}

// Unit returns the one of that name, unless it is gone or going, or names no Placement.
func (p *Placer) Unit(ref workspace.Ref) (_ Unit, found bool) {
	u := Unit{Ref: ref, Client: p.views.Upstream.Namespaces}
	if r := p.views.Resources.Get(ref.Resource); r != nil && r.Synced {
		u.Client = r.Upstream
	} else if ref.Resource != kinds.Namespaces {
		return u, false
	}
	u.Object = u.Client.Get(ref.Namespace, ref.Name)
	u.Label = workspace.LabelOf(u.Object)
	u.Policy = p.policy(u.Label.Placement)
	return u, u.Label.Placement != "" && !u.Object.Deleting
}

// UnitsIn returns those of a namespace that this cluster is chosen for or holds, with the Namespace first.
func (p *Placer) UnitsIn(namespace string) (units []Unit, _ error) {
	if err := p.views.Resources.Started(); err != nil {
		return nil, err
	}
	workloads := slices.DeleteFunc(p.views.Resources.All(), func(r *workspace.Resource) bool { return !r.Synced || r.Role != kinds.Workload })
	if u, found := p.Unit(workspace.NamespaceRef(namespace)); found {
		units = append(units, u)
	}
	slices.SortFunc(workloads, func(a, b *workspace.Resource) int { return cmp.Compare(a.Name, b.Name) })
	for _, r := range workloads {
		if err := workspace.Listed(r.Upstream, namespace); queue.Quiet(err) {
			return nil, err
		}
		objects := slices.DeleteFunc(r.Upstream.In(namespace), func(o *watch.Object) bool {
			label, self := workspace.LabelOf(o), p.views.Target.Name
			return label.Placement == "" || !workspace.Holds(o, self) && !label.Includes(self)
		})
		slices.SortFunc(objects, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
		for _, o := range objects {
			if u, found := p.Unit(member{o, r}.ref()); found {
				units = append(units, u)
			}
		}
	}
	return units, nil
}

// Originals returns those of a unit, in a steady order.
func (p *Placer) Originals(u Unit) (originals []workspace.Relative, _ error) {
	if u.Resource != kinds.Namespaces {
		return []workspace.Relative{{Object: u.Object, Resource: p.views.Resources.Get(u.Resource)}}, nil
	}
	members, _, err := membersOf(p.views.Resources, u.Name)
	for _, m := range members {
		originals = append(originals, workspace.Relative{Object: m.Object, Resource: m.resource})
	}
	return originals, err
}

// InOneCluster reports whether an original goes to only one cluster of several.
func InOneCluster(r *workspace.Resource, original *unstructured.Unstructured) bool {
	return isSingle(r, original)
}

// Clusters returns the fleet and this cluster, as they are now. The caller must not change them.
func (f *Fleet) Clusters() (_ decision.Fleet, self *decision.Cluster) { return f.clusters(), f.self() }

// OnChange calls a function after each change to a cluster or a Placement that bears on a decision.
func (f *Fleet) OnChange(ctx context.Context, changed func()) {
	f.changes.Add(ctx, watch.Call[struct{}](changed))
}

// HasStages reports whether any Placement has some.
func (f *Fleet) HasStages() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, policy := range f.policies {
		if policy.Staged() {
			return true
		}
	}
	return false
}

// OverridesFor returns those of all Placements that target an object, in whichever cluster.
func (f *Fleet) OverridesFor(kind schema.GroupKind, name string) (all override.Set) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, placement := range slices.Sorted(maps.Keys(f.policies)) {
		all = append(all, override.Of(placement, f.policies[placement].PlacementSpec).For(kind, name)...)
	}
	return all
}

package placement

import (
	"cmp"
	"context"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// PlaceNamespace gives a place to an upstream Namespace that has none: where it was, if it has lost its label, or else the default
// cluster or Placement. It must be called before the cluster's copy of the Namespace is updated, since only that still shows the lost label.
// After a write, it returns queue.ErrStale.
func (p *Placer) PlaceNamespace(ctx context.Context, namespace *watch.Object) error {
	spec, label := p.views.Target.Spec(), workspace.LabelOf(namespace)
	if namespace == nil || namespace.Deleting || spec.Paused {
		return nil
	}
	if _, marked := namespace.Mark(api.AnnotationStays); marked && label.Set && !label.Removed() {
		return p.markStay(ctx, namespace, "")
	} else if label.Set || spec.Removing {
		return nil
	}
	facts, err := p.observeUnlabelled(namespace)
	if err == nil && !facts.Empty && (facts.Claims() || facts.TakesDefaultPlacement()) && p.Large() {
		facts.SignsOfOthers, err = p.hasHiddenSigns(ctx, namespace.Name)
	}
	switch stay := facts.Stays(); {
	case err != nil:
		return err
	case facts.Claims():
		_, err := p.views.Upstream.Namespaces.Label(ctx, namespace, api.LabelTarget, facts.Self)
		return cmp.Or(err, queue.ErrStale)
	case len(stay.Members) > 0:
		return p.markStay(ctx, namespace, stay.String())
	case facts.TakesDefaultPlacement():
		_, err := p.views.Upstream.Namespaces.Label(ctx, namespace, api.LabelPlacement, facts.Placement)
		return cmp.Or(err, queue.ErrStale)
	}
	return nil
}

func (p *Placer) markStay(ctx context.Context, namespace *watch.Object, placed string) error {
	_, err := p.views.Upstream.Namespaces.Annotate(ctx, namespace, api.AnnotationStays, placed)
	return cmp.Or(err, queue.ErrStale)
}

// observeUnlabelled looks into a Namespace only if it may stay here or be claimed.
func (p *Placer) observeUnlabelled(namespace *watch.Object) (decision.Unlabelled, error) {
	facts := decision.Unlabelled{Self: p.views.Target.Name, Spec: p.views.Target.Spec(), Placement: p.defaultPlacement()}
	last, hadLabel := p.lastLabel(namespace)
	if !hadLabel && !facts.Spec.Default && facts.Placement == "" {
		return facts, nil
	}
	if err := p.Known(); err != nil {
		return facts, err
	}
	members, unseen, err := membersOf(p.views.Resources, namespace.Name)
	if denied := p.views.Resources.Get(unseen); denied != nil {
		err = workspace.Listed(denied.Upstream, namespace.Name) // Another cluster may hold one of its objects.
	}
	members = slices.DeleteFunc(members, func(m member) bool { return m.resource.Role == kinds.Dependency })
	choice := cmp.Or(markOf(namespace, api.AnnotationPlaced), last.Placed().String())
	for _, m := range members {
		facts.Holders = append(facts.Holders, api.Holders(m.Finalizers)...)
		if copied := m.runningCopy(); copied != nil && m.resource.Role == kinds.Workload {
			facts.Holders, choice = append(facts.Holders, facts.Self), cmp.Or(choice, markOf(copied, api.AnnotationPlaced))
		}
	}
	if last.Target != "" {
		choice = last.Target
	}
	facts.Holders, facts.Empty, facts.Last = sortedSet(facts.Holders), len(members) == 0, marks.ParsePlaced(choice)
	// The operator's namespace shows nothing of upstream's, so an empty one is not known to have had a label.
	facts.HadLabel = hadLabel && (last.Somewhere() || !facts.Empty || choice != "")
	facts.SignsOfOthers = slices.ContainsFunc(p.clusters(), func(other *decision.Cluster) bool {
		return other.Name != facts.Self && p.showsSignsOf(namespace.Name, other.Name)
	})
	return facts, err
}

// lastLabel returns the label that the cluster's copy of a Namespace shows, and whether the Namespace may have been placed.
func (p *Placer) lastLabel(namespace *watch.Object) (last marks.Label, hadLabel bool) {
	copied := p.views.Cluster.Namespaces.Get("", namespace.Name)
	switch {
	case copied == nil || copied.Deleting || workspace.RetainedIn(copied) != "":
		return last, false
	case p.views.Scope.OperatorsNamespaces:
		return last, true
	case !workspace.Linked(namespace, copied):
		return last, false
	}
	last = translate.LastLabel(copied.Decode())
	return last, last.Somewhere()
}

// showsSignsOf reports whether a cluster has mirrors in a namespace, or has given tokens to Pods there, although no object there is
// labelled for it. Unlike a finalizer, these signs outlast the replacing of every workload.
func (p *Placer) showsSignsOf(namespace, cluster string) (signs bool) {
	for _, r := range p.views.Resources.All() {
		for _, o := range r.Upstream.In(namespace) {
			signs = signs || workspace.IsMirror(o, cluster) || r.Name == kinds.Secrets && o.Name == api.AnchorName(cluster)
		}
	}
	return signs && !p.isNamedIn(namespace, cluster)
}

// hasHiddenSigns is showsSignsOf for the mirrors that this agent does not watch.
func (p *Placer) hasHiddenSigns(ctx context.Context, namespace string) (bool, error) {
	for _, r := range p.views.Resources.All() {
		if !r.Mirrored {
			continue
		}
		all, err := r.Upstream.List(ctx, namespace, "")
		if err != nil || slices.ContainsFunc(all, func(o *watch.Object) bool {
			mirror := workspace.MirrorOf(o)
			return mirror != nil && mirror.Target != p.views.Target.Name && p.Has(mirror.Target) && !p.isNamedIn(namespace, mirror.Target)
		}) {
			return true, err
		}
	}
	return false, nil
}

// isNamedIn reports whether an object in a namespace has a label of its own for a cluster.
func (p *Placer) isNamedIn(namespace, cluster string) bool {
	return slices.ContainsFunc(p.views.Resources.All(), func(r *workspace.Resource) bool {
		return slices.ContainsFunc(r.Upstream.In(namespace), func(o *watch.Object) bool { return workspace.LabelOf(o).Includes(cluster) })
	})
}

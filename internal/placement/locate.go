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
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Locate says where an original is to run that goes by its own label or its Namespace's. If its unit has yet to be decided, Locate
// returns queue.ErrWaiting, and the listeners of OnMove hear when it has been.
func (p *Placer) Locate(ctx context.Context, r *workspace.Resource, original, namespace *watch.Object) (marks.Location, error) {
	m, self := member{original, r}, p.views.Target.Name
	unit, labelled := m.ref(), original
	if !workspace.LabelOf(original).Set {
		unit, labelled = workspace.NamespaceRef(original.Namespace), namespace
	}
	label, copied := workspace.LabelOf(labelled), m.runningCopy()
	if err := p.Known(); err != nil && label.Choice != "" && label.Includes(self) {
		return marks.Location{}, err
	}
	stored := cmp.Or(markOf(original, api.AnnotationPlaced), markOf(namespace, api.AnnotationPlaced), markOf(namespace, api.AnnotationStays))
	o := decision.Object{
		Self: self, Paused: p.views.Target.Spec().Paused, Fleet: p.clusters(),
		Resource: r.Name, Namespace: original.Namespace, Kind: r.Kind, Holders: api.Holders(original.Finalizers), Running: copied != nil,
		Label: label, Own: labelled == original, Last: marks.ParsePlaced(cmp.Or(stored, markOf(copied, api.AnnotationPlaced))), Erased: stored == "",
		Moves: marks.ParseMoves(markOf(labelled, api.AnnotationMoves)), Verdict: p.units.verdicts.get(unit, label),
		Policy: p.policy(label.Placement),
	}
	_, o.Returned = marks.ParseReturns(markOf(labelled, api.AnnotationReturned)).To(self)
	held := slices.Contains(o.Holders, self)
	o.FollowsWorkload = held && r.Role == kinds.Claim && !o.Own && !label.Includes(self) && !followsNamespace(p.views.Resources, m)
	if !label.Set && held && r.Role != kinds.Workload {
		facts, err := p.observeUnlabelled(namespace)
		if err != nil {
			return marks.Location{}, err
		}
		o.NamespaceStays = facts.Stays().Has(self)
	}
	// The content is read only if the object concerns this cluster, and its place may depend on what it is.
	concerned := held || o.Running || label.Includes(self)
	onlyHere := label.Includes(self) && len(label.Placed().Members) == 1 && len(o.Holders) < 2 && o.Moves == nil
	if concerned && !onlyHere && r.Role != kinds.Dependency {
		whole, err := r.Upstream.Load(ctx, original)
		if err != nil {
			return marks.Location{}, err
		}
		o.Single, o.Anchor = isSingle(r, whole.Content), anchorOf(p.views.Resources, original, claimsNamed(r, whole.Content))
		o.Unfinished, o.Overlaps = r.RunOnce && isUnfinished(whole.Content, copied), overlaps(r, whole.Content)
	}
	location, known := decision.Locate(o)
	if !known {
		p.units.queue.Add(unit)
		return location, queue.ErrWaiting
	}
	return location, nil
}

// SpeaksFor reports whether this is the first living cluster of some, in the order that holds for an original, which may be nil.
func (p *Placer) SpeaksFor(original *watch.Object, among []string) bool {
	fleet, self := p.clusters(), p.views.Target.Name
	if original == nil {
		return fleet.Speaks(self, among)
	}
	labelled := original
	if !workspace.LabelOf(original).Set {
		labelled = p.views.Upstream.Namespaces.Get("", original.Namespace)
	}
	moves := marks.ParseMoves(markOf(labelled, api.AnnotationMoves))
	compare := fleet.Precedence(p.policy(workspace.LabelOf(labelled).Placement), moves, api.Holders(original.Finalizers))
	return !slices.ContainsFunc(among, func(other string) bool { return compare(other, self) < 0 && fleet.Alive(other) })
}

package workload

import (
	"context"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// observer reads the facts on an object from the caches. It writes to no server.
type observer struct {
	scope      *workspace.Scope
	resources  *workspace.Resources
	namespaces apply.Client
	translator *translate.Translator
	target     *workspace.Target
	needs      *needs.Graph
	usage      *needs.Usage
	orphans    *sweep.Orphans
	placer     Placer
	stager     workspace.Stager
	large      largePlaces
	// deletions has, by Ref, the UID of each original whose deletion a watch has reported, while it has a copy.
	deletions sync.Map
}

func (b *observer) observe(ctx context.Context, o *object) error {
	r := b.resources.Get(o.Resource)
	if r == nil || !b.scope.Serves(o.Namespace) {
		b.usage.Forget(o.Ref)
		o.resource = &workspace.Resource{}
		return nil
	}
	spec := b.target.Spec()
	o.resource, o.facts = r, plan.Facts{
		Target: b.target.Name, Paused: spec.Paused, Unschedulable: !spec.TakesNew(), Removing: spec.Removing, Role: r.Role, RunOnce: r.RunOnce,
	}
	if err := r.Listed(o.Namespace); err != nil && b.concerns(o) {
		return err
	} else if err != nil {
		return watch.ErrNotListed
	}
	original := r.Upstream.Get(o.Namespace, o.Name)
	if workspace.IsMirror(original, b.target.Name) {
		original = nil
	}
	if err := b.observeCopy(ctx, o, original); err != nil {
		return err
	}
	if err := b.observeOriginal(ctx, o, original); err != nil {
		return err
	}
	if err := b.observeUse(ctx, o); err != nil {
		return err
	}
	if original == nil || !o.facts.Original.Wanted && !o.linked() && !workspace.Holds(original, b.target.Name) {
		return b.observeStanding(ctx, o)
	}
	if err := o.setOriginal(b.load(ctx, o, r.Upstream, original)); err != nil {
		return err
	}
	if r.RunOnce {
		o.facts.Original.Started, o.facts.Original.Finished = translate.Started(o.original.Content), translate.Finished(o.original.Content)
	}
	return b.observeStanding(ctx, o)
}

// load paces only dependencies. A workload's content is cached anyway, and it should wait behind none of them.
func (b *observer) load(ctx context.Context, o *object, client apply.Client, cached *watch.Object) (*apply.Object, error) {
	if o.resource.Role == kinds.Dependency {
		return b.large.load(ctx, o, client, cached)
	}
	return client.Load(ctx, cached)
}

// concerns reports whether someone is waiting for this cluster to take the object.
func (b *observer) concerns(o *object) bool {
	label := workspace.LabelOf(o.resource.Upstream.Get(o.Namespace, o.Name))
	return b.needs.Needed(o.Ref) || label.Or(workspace.LabelOf(b.namespaces.Get("", o.Namespace))).Includes(b.target.Name)
}

func (b *observer) observeCopy(ctx context.Context, o *object, original *watch.Object) error {
	r := o.resource
	cached := r.Cluster.Get(o.Namespace, o.Name)
	linked := workspace.Linked(original, cached)
	// A child inherits its parent's marks, but neither the field manager nor the UID of an object like itself.
	if !r.Cluster.Labelled(cached) || cached.Managers == nil && !linked || b.translator.IsNamespaceObject(r.GroupKind(), o.Name) {
		b.deletions.Delete(o.Ref)
		return nil
	}
	if err := o.setCopy(b.load(ctx, o, r.Cluster.Client, cached)); err != nil {
		return err
	}
	madeUnder := translate.StampOf(o.copy.Content).DefaultOrigin
	deleted, _ := b.deletions.Load(o.Ref)
	o.facts.Copy = &plan.Copy{
		Linked: linked, Inherited: madeUnder != "" && madeUnder != b.translator.DefaultOrigin, Deleting: cached.Deleting,
		Finished:        r.RunOnce && translate.Finished(o.copy.Content),
		Retained:        r.Role == kinds.Claim && workspace.RetainedIn(cached) != "",
		OriginalDeleted: !linked && deleted == workspace.UpstreamUID(cached), Due: b.orphans.TakeDue(o.Ref),
		Condemned: !linked && isCondemned(cached),
	}
	return nil
}

func (b *observer) observeOriginal(ctx context.Context, o *object, original *watch.Object) error {
	if original == nil {
		return nil
	}
	// A live read is compared with this one state of the Namespace, on which all the facts rest.
	if o.namespace = b.namespaces.Get("", o.Namespace); o.namespace == nil {
		return queue.ErrStale
	}
	r := o.resource
	named := r.Role != kinds.Workload && b.needs.Needed(o.Ref)
	facts := placement.Object{
		Resource: r.Name, Name: o.Name, Role: r.Role, Governs: r.Governs, Listed: r.Synced, Label: workspace.LabelOf(original), Namespace: workspace.LabelOf(o.namespace),
		Named: named, NamedElsewhere: r.Role == kinds.Claim && b.namedElsewhere(o),
	}
	eligible, deleting := !o.facts.Removing && workspace.MirrorOf(original) == nil, original.Deleting || o.namespace.Deleting
	if eligible && facts.GoesByLabel() {
		err := b.observeLocation(ctx, o, original, &facts)
		if err != nil && !deleting {
			return err
		}
		// A Placement that has yet to choose names no other cluster, so it does not end a deletion's wait for another party's finalizer.
		if err != nil && facts.Namespace.Unchosen() && workspace.Holds(original, b.target.Name) {
			facts.Namespace = placement.On(b.target.Name)
		}
	}
	verdict := placement.Decide(b.target.Name, facts)
	o.original, o.placed = &apply.Object{Object: original}, eligible && verdict == placement.Labelled
	o.facts.Original = &plan.Original{
		Wanted: eligible && verdict.Wanted(), Named: named, Holders: o.location.Rivals(r.Kind, api.Holders(original.Finalizers)),
		Deleting: deleting, Finalizing: r.AwaitsFinalizers(original.Finalizers),
	}
	if r.Role == kinds.Claim || r.ClaimTemplates != "" {
		o.facts.Original.RetainedIn = workspace.RetainedIn(original)
	}
	return nil
}

// observeLocation replaces the label that counts by what it comes to, after Placements and moves.
func (b *observer) observeLocation(ctx context.Context, o *object, original *watch.Object, facts *placement.Object) error {
	location, err := b.placer.Locate(ctx, o.resource, original, o.namespace)
	if err != nil {
		return err
	}
	o.location = location
	o.facts.Unschedulable = o.facts.Unschedulable && !location.Accepted
	if facts.Label.Set {
		facts.Label = location.Label
	} else {
		facts.Namespace = location.Label
	}
	return nil
}

// namedElsewhere reports whether a workload that belongs in another cluster names the claim.
func (b *observer) namedElsewhere(claim *object) bool {
	return b.resources.ClaimNamedBy(claim.Namespace, claim.Name, func(o *watch.Object) bool {
		if o.Deleting || workspace.Holds(o, b.target.Name) {
			return false
		}
		own := workspace.LabelOf(o)
		if label := own.Or(workspace.LabelOf(claim.namespace)); label.Includes(b.target.Name) {
			// Of several clusters, the one that has it keeps it.
			return slices.ContainsFunc(api.Holders(o.Finalizers), label.Includes)
		}
		return own.Set
	})
}

// observeUse keeps a dependency or claim that upstream no longer asks for, while the cluster still uses it.
func (b *observer) observeUse(ctx context.Context, o *object) error {
	role, original, copied := o.resource.Role, o.facts.Original, o.facts.Copy
	if role == kinds.Workload {
		return nil
	}
	if copied == nil || copied.Retained || copied.OriginalDeleted || original != nil && original.Wanted {
		b.usage.Forget(o.Ref)
		o.Memo.unused = needs.UnusedSince{}
		return nil
	}
	used, again, err := b.usage.InUse(ctx, o.Ref, &o.Memo.unused)
	o.After(again)
	if used && copied.Linked && (role == kinds.Dependency || workspace.Holds(o.original.Object, b.target.Name)) {
		original.Wanted = true
	}
	copied.Spare = !used && role == kinds.Dependency && !workspace.LabelOf(o.copy.Object).Set
	return err
}

// Package deletion carries a user's deletion of an original or a mirror out in the cluster. Confirm makes sure that a user has
// ordered it, Options knows how it was meant, and the Deleter sends it, and protects the children that are to outlast it.
package deletion

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Deleter carries a user's deletion of an original or a mirror out in the cluster, with the options that the user gave.
type Deleter struct {
	Options *Options

	resources  *workspace.Resources
	namespaces workspace.View
	remarks    *report.Remarks
	origin     string
}

// NewDeleter returns the Deleter of a workspace, which follows upstream's deletions until the context ends.
func NewDeleter(ctx context.Context, views *workspace.Views, remarks *report.Remarks) *Deleter {
	d := &Deleter{
		Options: newOptions(views.Target.Name), resources: views.Resources, namespaces: views.Cluster.Namespaces, remarks: remarks, origin: views.Translator.Origin,
	}
	views.Resources.Upstream.Add(ctx, d.Options.changed)
	return d
}

// Deletion is one that has been prepared.
type Deletion struct {
	plan.Deletion
	doomed workspace.Relative
	grace  *int64
}

// Send deletes the object in the cluster.
func (d Deletion) Send(ctx context.Context) error {
	return d.doomed.Resource.Cluster.DeleteWith(ctx, d.doomed.Object, metav1.DeleteOptions{PropagationPolicy: &d.Propagation, GracePeriodSeconds: d.grace})
}

// descendant is a child, or a child's child, of an object that is to be deleted.
type descendant struct {
	workspace.Relative
	direct bool
	// shown says that it has a mirror, and owners are those of the mirror.
	shown  bool
	owners []metav1.OwnerReference
}

// Prepare finds out how a confirmed deletion of an upstream object was meant, and protects the descendants of its counterpart
// in the cluster that are to outlast it. It can be repeated.
func (d *Deleter) Prepare(ctx context.Context, deleted *apply.Object, doomed workspace.Relative) (Deletion, error) {
	r, ref := doomed.Resource, workspace.Ref{Resource: doomed.Resource.Name, Namespace: deleted.Namespace, Name: deleted.Name}
	deletion := Deletion{Deletion: plan.Deletion{Propagation: metav1.DeletePropagationBackground}, doomed: doomed, grace: d.Options.Grace(deleted.Object)}
	// A Service's endpoints always go with it, since their addresses would pass to strangers' Pods.
	if r.Role != kinds.Workload || r.IsPod || r.Selector != "" {
		return deletion, nil
	}
	family, err := d.descendants(ctx, ref.Namespace, doomed.UID, 0)
	if err != nil {
		return deletion, err
	}
	facts := plan.DeletionFacts{Asked: d.Options.Propagation(deleted.Object)}
	if facts.Asked == "" {
		if facts.Owned, err = d.ownsMirror(ctx, deleted.Object); err != nil {
			return deletion, err
		}
		facts.Disowned = slices.ContainsFunc(family, descendant.disowned)
		facts.Unshown = translate.ShowsPods(deleted.Content) && slices.ContainsFunc(family, func(c descendant) bool { return c.direct && !c.shown })
	}
	deletion.Deletion = plan.DecideDeletion(facts)
	if deletion.Orphans() && !deletion.Certain {
		const why = "the agent was away when it was deleted, and cannot tell whether its workspace.Pods were to stay, so they do: delete them if they were not"
		klog.FromContext(ctx).Info("Orphaning the children of a copy", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name), "because", why)
		d.remarks.Flash(ref, api.ReasonOrphaned, why)
	}
	for _, c := range family {
		switch {
		case deletion.Orphans() && c.direct:
			err = d.Vouch(ctx, c.Relative)
		case !deletion.Orphans() && (c.shared() || facts.Disowned && c.disowned()):
			err = d.spare(ctx, ref.Namespace, c.Relative)
		}
		if err != nil {
			return deletion, err
		}
	}
	return deletion, nil
}

// Disown takes a deleted owner off the upstream objects that are to outlast it, and to which users have given it. kcp's collector
// cannot do that for a published kind, since its strategic merge patch is refused there, and the owner would wait for good. A mirror
// loses its controller when its child does.
func (d *Deleter) Disown(ctx context.Context, owner *watch.Object) error {
	policy := storedPolicy(owner)
	if policy == "" {
		return nil
	}
	for _, r := range d.resources.All() {
		objects, err := wholeIn(ctx, r, owner.Namespace)
		for _, o := range objects {
			if err != nil || !o.Mentions(string(owner.UID)) || workspace.MirrorOf(o) != nil && controlledBy(o, owner.UID) {
				continue
			}
			kept := slices.DeleteFunc(o.Owners(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
			if len(kept) < len(o.Owners()) && (len(kept) > 0 || policy == metav1.DeletePropagationOrphan) {
				_, err = r.Upstream.SetMetadata(ctx, o, "ownerReferences", kept)
			}
		}
		if err != nil && !connect.Unpermitted(err) {
			return err
		}
	}
	return nil
}

// wholeIn returns a published resource's upstream objects with their content. It asks kcp only if the cache lacks some of that.
func wholeIn(ctx context.Context, r *workspace.Resource, namespace string) ([]*watch.Object, error) {
	if kinds.AlwaysSynced(r.Name) {
		return nil, nil
	}
	if cached := r.Upstream.In(namespace); !slices.ContainsFunc(cached, func(o *watch.Object) bool { return !o.Whole() }) {
		return cached, nil
	}
	return r.Upstream.List(ctx, namespace, "")
}

func (c descendant) disowned() bool { return c.direct && c.shown && len(c.owners) == 0 }

// shared reports whether a user has given the mirror another owner.
func (c descendant) shared() bool { return len(translate.UsersOwners(c.owners)) > 0 }

// collectable returns the mirrored resources whose mirrors the garbage collector may orphan.
func (d *Deleter) collectable() []*workspace.Resource {
	return slices.DeleteFunc(d.resources.All(), func(r *workspace.Resource) bool {
		return !r.Mirrored || r.Role != kinds.Workload || r.KeepAddresses != nil
	})
}

// descendants reads each one's mirror from kcp, since a user may have given it an owner a moment ago.
func (d *Deleter) descendants(ctx context.Context, namespace string, parent types.UID, depth int) (family []descendant, _ error) {
	if err := d.resources.Started(); err != nil || depth == workspace.MaxAncestors {
		return nil, err
	}
	for _, r := range d.collectable() {
		if err := r.Listed(namespace); queue.Quiet(err) {
			return nil, err
		} else if err != nil {
			continue // The agent may not list it, and so has shown none.
		}
		for _, o := range r.Cluster.In(namespace) {
			if o.Deleting || o.Managers != nil || !controlledBy(o, parent) {
				continue
			}
			mirror, err := r.Upstream.Fetch(ctx, namespace, o.Name)
			if err != nil {
				return nil, err
			}
			child := descendant{Relative: workspace.Relative{Object: o, Resource: r}, direct: depth == 0, shown: workspace.MirrorOf(mirror) != nil}
			if child.shown {
				child.owners = mirror.Owners()
			}
			if family = append(family, child); r.IsPod {
				continue
			}
			further, err := d.descendants(ctx, namespace, o.UID, depth+1)
			if err != nil {
				return nil, err
			}
			family = append(family, further...)
		}
	}
	return family, nil
}

func controlledBy(o *watch.Object, parent types.UID) bool {
	if !o.Mentions(string(parent)) {
		return false
	}
	ref := o.Controller()
	return ref != nil && ref.UID == parent
}

// ownsMirror also counts the mirrors of children that have gone while the agent was away. It asks kcp, since the cache of mirrors
// may be older than the collector's work.
func (d *Deleter) ownsMirror(ctx context.Context, owner *watch.Object) (bool, error) {
	for _, r := range d.collectable() {
		for _, cached := range r.Upstream.In(owner.Namespace) {
			if workspace.MirrorOf(cached) == nil || !controlledBy(cached, owner.UID) {
				continue
			}
			if mirror, err := r.Upstream.Fetch(ctx, cached.Namespace, cached.Name); err != nil || mirror != nil && controlledBy(mirror, owner.UID) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// Vouch marks a child as the workspace's, which nothing else would show once it has lost its controller.
func (d *Deleter) Vouch(ctx context.Context, child workspace.Relative) error {
	if child.Resource.Cluster.Edited(child.Object) {
		return nil
	}
	_, err := child.Resource.Cluster.Merge(ctx, child.Object, map[string]any{
		"metadata": map[string]any{"uid": child.UID, "annotations": map[string]string{api.AnnotationEdited: d.origin}},
	})
	return err
}

// spare gives a child its Namespace for a second owner. The cluster's collector then takes only the deleted owner off it.
func (d *Deleter) spare(ctx context.Context, namespace string, child workspace.Relative) error {
	keeper := d.namespaces.Get("", namespace)
	if keeper == nil || Spared(child.Object) {
		return nil
	}
	owners := append(child.Owners(), metav1.OwnerReference{APIVersion: "v1", Kind: keeperKind, Name: keeper.Name, UID: keeper.UID})
	_, err := child.Resource.Cluster.Merge(ctx, child.Object, map[string]any{"metadata": map[string]any{
		"resourceVersion": child.ResourceVersion, "ownerReferences": owners, "annotations": map[string]string{api.AnnotationEdited: d.origin},
	}})
	return err
}

const keeperKind = "Namespace"

func isKeeper(ref metav1.OwnerReference) bool { return ref.Kind == keeperKind }

// Spared reports whether a child has the second owner by which the agent has it outlast its controller.
func Spared(child *watch.Object) bool {
	_, vouched := child.Mark(api.AnnotationEdited)
	return vouched && slices.ContainsFunc(child.Owners(), isKeeper)
}

// Unspare takes that owner off again, so that the child goes with its next controller.
func Unspare(ctx context.Context, child workspace.Relative) (*apply.Object, error) {
	return child.Resource.Cluster.SetMetadata(ctx, child.Object, "ownerReferences", slices.DeleteFunc(child.Owners(), isKeeper))
}

// Hasten deletes a stopping Pod again, if a user has since given it less time.
func (d *Deleter) Hasten(ctx context.Context, deleted *watch.Object, r *workspace.Resource, stopping *apply.Object) error {
	asked, has := d.Options.Grace(deleted), stopping.Content.GetDeletionGracePeriodSeconds()
	if asked == nil || has == nil || *asked >= *has {
		return nil
	}
	return r.Cluster.DeleteWith(ctx, stopping.Object, metav1.DeleteOptions{GracePeriodSeconds: asked})
}

package deletion

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// descendant is a child, or a child's child, of an object that is to be deleted.
type descendant struct {
	workspace.Relative
	direct bool
	// shown says that it has a mirror, and owners are those of the mirror.
	shown  bool
	owners []metav1.OwnerReference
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

// descendants returns the children of an object, and their children. It reads each child's mirror from kcp, since a user may have given
// the mirror another owner a moment ago.
func (d *Deleter) descendants(ctx context.Context, namespace string, parent types.UID, depth int) (family []descendant, _ error) {
	if err := d.resources.Started(); err != nil || depth == workspace.MaxAncestors {
		return nil, err
	}
	for _, r := range d.collectable() {
		if err := r.Listed(namespace); err != nil {
			return nil, err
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
	ref := translate.ParentAmong(o.Owners())
	return ref != nil && ref.UID == parent
}

// ownsMirror reports whether an upstream object still controls a mirror, even one whose child has gone while the agent was away. It
// asks kcp, since the garbage collector may have changed the mirror since it was cached.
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

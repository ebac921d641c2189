package workspace

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Lineage finds out whether an object in the cluster is the workspace's. It goes by what the cluster shows, since
// a workspace can write any mark on its own objects.
type Lineage struct {
	resources *Resources
	target    string
}

// MaxAncestors ends a walk along owners, which can form a ring.
const MaxAncestors = 8

// Relative is an object in the cluster, and its resource.
type Relative struct {
	*watch.Object
	Resource *Resource
}

// ControllerOf returns the reference to the object that controls a child, or nil. The child must be cached with its content. A child
// that belongs to its parent only by name, as Endpoints do to a Service, gets a reference without a UID.
func ControllerOf(child Relative) *metav1.OwnerReference {
	ref := child.Controller()
	if r := child.Resource; ref == nil && r.Namesake != "" && r.Cluster.Labelled(child.Object) {
		return &metav1.OwnerReference{APIVersion: "v1", Kind: r.Namesake, Name: child.Name}
	}
	return ref
}

// Parent returns the object that controls another, or none if that is gone, or neither synced nor mirrored.
func (l *Lineage) Parent(ctx context.Context, namespace string, child Relative) (Relative, error) {
	whole, err := child.Resource.Cluster.Whole(ctx, child.Object)
	if err != nil {
		return Relative{}, err
	}
	ref := ControllerOf(Relative{whole, child.Resource})
	if ref == nil {
		return Relative{}, nil
	}
	r, err := l.resources.OfKind(ref.APIVersion, ref.Kind)
	if r == nil {
		return Relative{}, err
	}
	if o := r.Cluster.Get(namespace, ref.Name); o != nil && (o.UID == ref.UID || ref.UID == "") {
		return Relative{o, r}, r.Listed(namespace)
	}
	return Relative{}, r.Listed(namespace)
}

// Descends reports whether an object is one of the workspace's copies, or was made by one.
func (l *Lineage) Descends(ctx context.Context, namespace string, o Relative) (_ bool, err error) {
	for range MaxAncestors {
		if o.Resource.Cluster.Applied(o.Object) || o.Resource.Role == kinds.Claim && o.Resource.Cluster.Labelled(o.Object) || o.Resource.Cluster.Edited(o.Object) {
			return true, nil
		}
		if o, err = l.Parent(ctx, namespace, o); err != nil || o.Object == nil {
			break
		}
	}
	return false, err
}

// Upstream returns the original or the mirror that stands for an object in the cluster, or nil. It proves nothing
// unless the object Descends.
func (l *Lineage) Upstream(namespace string, o Relative) *watch.Object {
	upstream := o.Resource.Upstream.Get(namespace, o.Name)
	// Where clusters that run one original make children of one name, the first one's mirror stands for all.
	if shared := MirrorOf(upstream); shared != nil && shared.Target != l.target && o.Resource.Revision {
		return upstream
	}
	if IsMirror(upstream, l.target) && MirrorOf(upstream).UID == o.UID || o.Resource.Cluster.Labelled(o.Object) && Linked(upstream, o.Object) {
		return upstream
	}
	return nil
}

// UIDs returns upstream's UIDs for objects in a namespace of the cluster. It has an empty one for a child that has no mirror so far.
func (l *Lineage) UIDs(namespace string, refs []corev1.ObjectReference) (translate.UIDs, error) {
	uids := translate.UIDs{}
	for _, ref := range refs {
		r, err := l.resources.OfKind(ref.APIVersion, ref.Kind)
		if r != nil {
			err = r.Listed(namespace)
		}
		if err != nil {
			return nil, err
		} else if r == nil {
			continue
		}
		o := r.Cluster.Get(namespace, ref.Name)
		if o == nil || o.UID != ref.UID {
			continue
		}
		if upstream := l.Upstream(namespace, Relative{o, r}); upstream != nil {
			uids[o.UID] = upstream.UID
		} else if r.Mirrored {
			uids[o.UID] = ""
		}
	}
	return uids, nil
}

// Own returns the object of that name in the cluster and the one that stands for it upstream, or nils unless the
// first is the workspace's.
func (l *Lineage) Own(ctx context.Context, r *Resource, namespace, name string) (cluster, upstream *watch.Object, err error) {
	o := Relative{r.Cluster.Get(namespace, name), r}
	if o.Object == nil {
		return nil, nil, nil
	}
	if upstream = l.Upstream(namespace, o); upstream == nil {
		return nil, nil, nil
	}
	if descends, err := l.Descends(ctx, namespace, o); !descends {
		return nil, nil, err
	}
	return o.Object, upstream, nil
}

// MakerOf returns the copy from whose templates a claim was made, or none.
func (l *Lineage) MakerOf(ctx context.Context, namespace string, claim *watch.Object) (Relative, error) {
	makers, err := l.resources.Where(namespace, func(r *Resource) bool { return r.ClaimTemplates != "" })
	for _, r := range makers {
		for _, o := range r.Cluster.In(namespace) {
			if !r.Cluster.Applied(o) || !strings.Contains(claim.Name, o.Name) {
				continue
			}
			maker, err := r.Cluster.Whole(ctx, o)
			if err != nil {
				return Relative{}, err
			}
			if r.MakesClaim(maker.Decode(), claim.Name) && (r.Cluster.Labelled(claim) || MadeSince(claim, maker)) {
				return Relative{o, r}, Listed(r.Upstream, namespace)
			}
		}
	}
	return Relative{}, err
}

// MadeSince reports whether an object is no older than another. A StatefulSet's claims have no owner, so their age must show whose they
// are: a claim that was there before the StatefulSet belongs to someone else, whatever its name.
func MadeSince(o, other *watch.Object) bool {
	const created = "metadata.creationTimestamp" // Times are in UTC, so they sort as text.
	return o.Text(created) >= other.Text(created)
}

// OwnerKey names the object for which Pods are made, or a Pod that has none, by the cluster's name of its namespace.
func OwnerKey(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

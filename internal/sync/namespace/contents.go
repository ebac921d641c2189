package namespace

import (
	"errors"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// contents reads from the caches what is left in a namespace, on both sides.
type contents struct {
	resources  *workspace.Resources
	pods       workspace.View
	translator *translate.Translator
}

type inventory struct {
	// held says that an upstream object has the agent's finalizer, and finalizing that one which stands for
	// something in the cluster has another party's.
	held, finalizing bool
	// occupied says that the cluster has a Pod there, or a copy that is no claim.
	occupied bool
	// unread names a resource that the agent may not list, and so has left out.
	unread error
}

func (c contents) of(namespace string) (found inventory, _ error) {
	lists := []error{c.resources.Started(), c.pods.Listed(namespace)}
	all := c.resources.All()
	for _, r := range all {
		upstream := workspace.Listed(r.Upstream, namespace)
		// Originals that the agent may not see matter only for the sake of their copies.
		if queue.Quiet(upstream) || slices.ContainsFunc(r.Cluster.In(namespace), r.Cluster.Applied) {
			lists = append(lists, upstream)
		}
		lists = append(lists, r.Cluster.Listed(namespace))
	}
	for _, err := range lists {
		if _, lasting := errors.AsType[*queue.Problem](err); lasting {
			found.unread = err
		} else if err != nil {
			return found, err
		}
	}
	target := c.translator.Target
	found.occupied = len(c.pods.In(namespace)) > 0
	for _, r := range all {
		for _, o := range r.Upstream.In(namespace) {
			found.held = found.held || workspace.Holds(o, target)
			found.finalizing = found.finalizing || keeps(r.Kind, o, r.Cluster.Get(namespace, o.Name), target)
		}
		found.occupied = found.occupied || r.Role != kinds.Claim && slices.ContainsFunc(r.Cluster.In(namespace), func(o *watch.Object) bool {
			return r.Cluster.Applied(o) && !c.translator.IsNamespaceObject(r.GroupKind(), o.Name)
		})
	}
	return found, nil
}

// holders returns the clusters that hold a namespace's workloads and claims, but for those that go by a label of their own.
func (c contents) holders(namespace string) (names []string, _ error) {
	if err := c.resources.Started(); err != nil {
		return nil, err
	}
	for _, r := range c.resources.All() {
		if err := workspace.Listed(r.Upstream, namespace); queue.Quiet(err) {
			return nil, err
		}
		for _, o := range r.Upstream.In(namespace) {
			followsOther := r.Role == kinds.Claim && c.resources.ClaimNamedBy(namespace, o.Name, func(user *watch.Object) bool { return workspace.LabelOf(user).Somewhere() })
			if r.Role != kinds.Dependency && !workspace.LabelOf(o).Set && !followsOther {
				names = append(names, api.Holders(o.Finalizers)...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// anchored reports whether a cluster has given tokens to Pods in a namespace, although no object there is labelled for it.
// Unlike a finalizer, that sign outlasts the replacing of every workload.
func (c contents) anchored(namespace, cluster string) bool {
	secrets := c.resources.Get(kinds.Secrets)
	return secrets != nil && secrets.Upstream.Get(namespace, api.AnchorName(cluster)) != nil && !slices.ContainsFunc(c.resources.All(), func(r *workspace.Resource) bool {
		return slices.ContainsFunc(r.Upstream.In(namespace), func(o *watch.Object) bool { return workspace.LabelOf(o).Includes(cluster) })
	})
}

// keeps reports whether another party's finalizer on an upstream object keeps the one of its name in the cluster.
func keeps(kind kinds.Kind, o, counterpart *watch.Object, target string) bool {
	return counterpart != nil && kind.AwaitsFinalizers(o.Finalizers) &&
		(workspace.Holds(o, target) || workspace.Linked(o, counterpart) || workspace.IsMirror(o, target) && workspace.MirrorOf(o).UID == counterpart.UID)
}

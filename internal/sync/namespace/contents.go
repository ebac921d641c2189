package namespace

import (
	"errors"
	"slices"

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
	// narrow says that the agent's rights are given for each namespace, and end with it.
	narrow bool
}

type inventory struct {
	// held says that an upstream object has the agent's finalizer, and finalizing that one which stands for
	// something in the cluster has another party's.
	held, finalizing bool
	// occupied says that the cluster has a Pod there, or a copy that is no claim.
	occupied bool
	// unread names a resource that narrow rights no longer cover in this namespace, and that is left out.
	unread error
}

func (c contents) of(namespace string) (found inventory, _ error) {
	lists := []error{c.resources.Started(), c.pods.Listed(namespace)}
	all := c.resources.All()
	for _, r := range all {
		upstream := workspace.Listed(r.Upstream, namespace)
		// An agent with narrow rights loses them upstream once it has let go of all there. Then only its copies matter.
		if !c.narrow || queue.Quiet(upstream) || slices.ContainsFunc(r.Cluster.In(namespace), r.Cluster.Applied) {
			lists = append(lists, upstream)
		}
		lists = append(lists, r.Cluster.Listed(namespace))
	}
	for _, err := range lists {
		if _, lasting := errors.AsType[*queue.Problem](err); lasting && c.narrow {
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

// keeps reports whether another party's finalizer on an upstream object keeps the one of its name in the cluster.
func keeps(kind kinds.Kind, o, counterpart *watch.Object, target string) bool {
	return counterpart != nil && kind.AwaitsFinalizers(o.Finalizers) &&
		(workspace.Holds(o, target) || workspace.Linked(o, counterpart) || workspace.IsMirror(o, target) && workspace.MirrorOf(o).UID == counterpart.UID)
}

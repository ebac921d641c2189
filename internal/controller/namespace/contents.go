package namespace

import (
	"cmp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// contents reads from the caches what is left in a namespace, on both sides.
type contents struct {
	resources  *controller.Resources
	pods       controller.View
	translator *translate.Translator
}

type inventory struct {
	// held says that an upstream object has the agent's finalizer, and finalizing that one which stands for
	// something in the cluster has another party's.
	held, finalizing bool
	// occupied says that the cluster has a Pod there, or a copy that is no claim.
	occupied bool
}

func (c contents) of(namespace string) (found inventory, _ error) {
	all, err := c.resources.Where(namespace, func(*controller.Resource) bool { return true })
	if err = cmp.Or(err, c.pods.Listed(namespace)); err != nil {
		return found, err
	}
	found.occupied = len(c.pods.In(namespace)) > 0
	for _, r := range all {
		if err := r.Listed(namespace); err != nil {
			return found, err
		}
		for _, o := range r.Upstream.In(namespace) {
			held := controller.Holds(o, c.translator.Target)
			found.held = found.held || held
			if counterpart := r.Cluster.Get(namespace, o.Name); counterpart != nil && (held || controller.Linked(o, counterpart)) {
				found.finalizing = found.finalizing || r.AwaitsFinalizers(o.Finalizers)
			}
		}
		found.occupied = found.occupied || r.Role != kinds.Claim && slices.ContainsFunc(r.Cluster.In(namespace), func(o *watch.Object) bool {
			return r.Cluster.Applied(o) && !c.translator.IsNamespaceObject(r.GroupKind(), o.Name)
		})
	}
	return found, nil
}

package workload

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// pendingListed is the number of held-back changes that the SyncTarget's status lists.
const pendingListed = 1000

// fillStatus tells a drain of the originals that have yet to be let go, and lists what the pause after a restore holds back.
func (c *Controller) fillStatus(d *report.Draft) {
	if d.Target.Spec.Draining || d.Target.Spec.Removing {
		d.Left.AddCauses(heldOriginals(c.observer.resources, d.Target.Name))
	}
	if d.Target.Spec.Paused && d.Target.RestorePending() {
		all := c.pending.List()
		d.Pending = &api.PendingList{Count: len(all), Items: all[:min(len(all), pendingListed)]}
	}
}

func heldOriginals(resources *workspace.Resources, target string) (held []string) {
	for _, r := range resources.All() {
		for _, o := range r.Upstream.All() {
			if !workspace.Holds(o, target) {
				continue
			}
			words := o.Namespace + "/" + r.Name + "/" + o.Name
			if copied := r.Cluster.Get(o.Namespace, o.Name); copied != nil && copied.Deleting {
				words += fmt.Sprintf(", which the cluster is deleting (finalizers %v)", copied.Finalizers)
			}
			held = append(held, words)
		}
	}
	return held
}

package dns

import (
	"context"
	"errors"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// copies finds out whether an earlier run of the agent has switched the workspace's Pods to one address.
type copies struct {
	resources *workspace.Resources
	address   string
	// searched has the resources whose copies all lack it. Only the agent could change that.
	searched map[*workspace.Resource]bool
}

// haveAddress passes over a resource that cannot be listed, and looks at it again next time. That is in time for
// its own copies, since none is translated before it has been listed.
func (c *copies) haveAddress(ctx context.Context) (bool, error) {
	pending := c.resources.Started()
	for _, r := range c.resources.All() {
		if len(r.PodSpecs) == 0 || c.searched[r] {
			continue
		}
		unread := r.Cluster.Err(func(string) bool { return false })
		if found, err := c.search(ctx, r); found || err != nil {
			return found, err
		}
		if c.searched[r] = unread == nil; errors.Is(unread, watch.ErrNotListed) {
			pending = unread
		}
	}
	return false, pending
}

func (c *copies) search(ctx context.Context, r *workspace.Resource) (bool, error) {
	for _, o := range r.Cluster.All() {
		if !r.Cluster.Applied(o) || !o.Mentions(c.address) {
			continue
		}
		copied, err := r.Cluster.Load(ctx, o)
		if err != nil {
			return false, err
		}
		if translate.UsesNameServer(r.Kind, copied.Content, c.address) {
			return true, nil
		}
	}
	return false, nil
}

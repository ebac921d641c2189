package target

import (
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Capacity adds up the cluster's nodes. Without the right to list them, or before Watch, it is empty.
type Capacity struct {
	nodes watch.Store
	stale atomic.Bool
	sum   atomic.Pointer[corev1.NodeStatus]
}

// Watch follows the nodes until the context ends.
func (c *Capacity) Watch(ctx context.Context, server *connect.Server) {
	c.nodes = controller.NewClient(server, corev1.SchemeGroupVersion.WithResource("nodes"), watch.Config{
		Trim: func(o *watch.Object) *watch.Object { return o.Only("status.capacity", "status.allocatable") },
	}).Store
	c.nodes.OnChange(ctx, func(watch.Change) { c.stale.Store(true) })
	c.nodes.Start(ctx)
}

func (c *Capacity) total() (capacity, allocatable corev1.ResourceList) {
	if c.stale.Swap(false) {
		sum := &corev1.NodeStatus{Capacity: corev1.ResourceList{}, Allocatable: corev1.ResourceList{}}
		for _, o := range c.nodes.All() {
			var node corev1.NodeStatus
			if o.Into(&node) == nil {
				addTo(sum.Capacity, node.Capacity)
				addTo(sum.Allocatable, node.Allocatable)
			}
		}
		c.sum.Store(sum)
	}
	if sum := c.sum.Load(); sum != nil {
		return sum.Capacity, sum.Allocatable
	}
	return nil, nil
}

func addTo(sum, more corev1.ResourceList) {
	for name, quantity := range more {
		quantity.Add(sum[name])
		sum[name] = quantity
	}
}

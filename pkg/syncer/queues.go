package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/metrics"
)

// runner is a controller's queue, whatever its key.
type runner interface {
	Start(context.Context)
	Wait()
	Resume()
	Load() queue.Load
}

// copying returns the queues that can find an orphan.
func (c *controllers) copying() []runner {
	return []runner{c.workloads.Workloads, c.workloads.Dependencies, c.namespaces}
}

// working returns all queues but those of the status and the fleet, which never rest.
func (c *controllers) working() []runner {
	all := append(c.copying(), c.apis, c.types, c.readers, c.tokens, c.mirrors, c.warnings,
		c.webhooks.Twins, c.webhooks.Conversions, c.webhooks.Redirector, c.webhooks.Admission, c.webhooks.Policies, c.offers, c.nameServer, c.sweep,
		c.placer, c.placements, c.services)
	if c.relay != nil {
		all = append(all, c.relay)
	}
	for _, f := range c.features {
		all = append(all, f.queues...)
	}
	return all
}

// run starts the caches and the queues, calls started when they work, and returns when they have stopped.
func (c *controllers) run(ctx context.Context, started func()) {
	var running []runner
	start := func(queues ...runner) {
		for _, q := range queues {
			q.Start(ctx)
		}
		running = append(running, queues...)
	}
	defer func() { awaitEnd(ctx, running) }()
	start(c.status)
	c.status.Trigger()

	c.Resources.Lists.Add(ctx, c.listed)
	c.cluster.nameServers.Known.Add(ctx, c.listed)
	for _, cache := range c.Health.Cluster {
		cache.OnList(ctx, c.listed)
	}
	if c.relay != nil {
		c.relay.Events.OnList(ctx, c.listed)
	}
	c.Target.Client.OnChange(ctx, c.Target.Changed, c.status.TargetChanged)
	for _, cache := range append([]apply.Client{c.Upstream.CRDs}, c.Health.Upstream...) {
		cache.OnList(ctx, c.listed, c.LogListFailure)
		cache.Start(ctx)
	}
	for c.Upstream.Namespaces.Listed("") != nil {
		if !sleep(ctx, 20*time.Millisecond) {
			return
		}
	}
	c.connect(ctx)
	start(append(c.working(), c.fleet)...)
	started()
}

// awaitEnd takes a goroutine for each queue only once the context has ended.
func awaitEnd(ctx context.Context, queues []runner) {
	<-ctx.Done()
	var stopping sync.WaitGroup
	for _, q := range queues {
		stopping.Go(q.Wait)
	}
	stopping.Wait()
}

// listed follows each attempt to list on either side, since a reconcile may be waiting for that cache.
func (c *controllers) listed(err error) {
	c.status.Trigger()
	if err == nil {
		c.sweep.Trigger()
		for _, q := range c.working() {
			q.Resume()
		}
	}
}

func (c *controllers) busy() bool {
	return slices.ContainsFunc(c.copying(), func(q runner) bool { load := q.Load(); return load.Queued+load.Running > 0 })
}

func (c *controllers) measure(state *metrics.Workspace) {
	for _, q := range c.working() {
		load := q.Load()
		state.Queued += load.Queued
		state.Pending += load.Queued + load.Running + load.Scheduled
	}
	state.Ready = c.Health.Err() == nil
	state.Failing, state.Orphans = len(c.Failures.List()), c.Orphans.Count()
	if c.sweep.Brake() != nil {
		state.OrphansHeld = state.Orphans
	}
}

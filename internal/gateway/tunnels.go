package gateway

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const (
	// reconnect is how long a request waits for an agent that may be dialling again.
	reconnect = 3 * time.Second
	// firstContact replaces that in a rollout, where an agent may need several dials to be given this replica.
	firstContact = 10 * time.Second
	// tunnelsPerAgent leaves room for tunnels whose end the gateway has yet to notice.
	tunnelsPerAgent = 3
	// arrival is how long after a replica's start its agents may still be looking for it.
	arrival = time.Minute
)

type agentID struct {
	workspace logicalcluster.Name
	target    string
}

// tunnels are the open ones, the latest last.
type tunnels struct {
	mu   sync.Mutex
	open map[logicalcluster.Name]map[string][]*tunnel.Tunnel // by workspace, then target
	// met has the agents that have reached this replica before newUntil. An ID without a target stands for any agent of its workspace.
	met      map[agentID]bool
	newUntil time.Time
	// leaving is closed when the replica begins to shut down.
	leaving <-chan struct{}
}

func newTunnels(leaving <-chan struct{}) *tunnels {
	return &tunnels{met: map[agentID]bool{}, newUntil: time.Now().Add(arrival), leaving: leaving}
}

// inRollout reports whether the replica is new or is shutting down.
func (t *tunnels) inRollout() bool { return t.isNew() || t.isLeaving() }

func (t *tunnels) isNew() bool { return time.Now().Before(t.newUntil) }

func (t *tunnels) isLeaving() bool {
	select {
	case <-t.leaving:
		return true
	default:
		return false
	}
}

// expects reports whether an agent may lack a tunnel only because of a rollout, and so may well have one to another replica.
func (t *tunnels) expects(id agentID) bool {
	if t.isLeaving() {
		return t.latest(id) == nil && (id.target != "" || t.of(id.workspace) == nil)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isNew() && !t.met[id]
}

// patienceFor returns how long a request that fails without an agent waits for it.
func (t *tunnels) patienceFor(id agentID) time.Duration {
	if t.expects(id) {
		return firstContact
	}
	return reconnect
}

// awaitAny is routes, and gives a workspace's agents a moment to reach a replica that is new.
func (t *tunnels) awaitAny(ctx context.Context, workspace logicalcluster.Name) []route {
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, reconnect, true, func(context.Context) (bool, error) {
		return !t.expects(agentID{workspace: workspace}), nil
	})
	return t.routes(workspace)
}

func (t *tunnels) add(id agentID, added *tunnel.Tunnel) (remove func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[logicalcluster.Name]map[string][]*tunnel.Tunnel{}
	}
	if t.open[id.workspace] == nil {
		t.open[id.workspace] = map[string][]*tunnel.Tunnel{}
	}
	open := t.open[id.workspace]
	if t.isNew() {
		t.met[id], t.met[agentID{workspace: id.workspace}] = true, true
	}
	if open[id.target] = append(open[id.target], added); len(open[id.target]) > tunnelsPerAgent {
		go open[id.target][len(open[id.target])-1-tunnelsPerAgent].Close()
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if open[id.target] = slices.DeleteFunc(open[id.target], func(other *tunnel.Tunnel) bool { return other == added }); len(open[id.target]) == 0 {
			delete(open, id.target)
		}
		if len(open) == 0 {
			delete(t.open, id.workspace)
		}
	}
}

func (t *tunnels) latest(id agentID) *tunnel.Tunnel {
	t.mu.Lock()
	defer t.mu.Unlock()
	if open := t.open[id.workspace][id.target]; len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

// count returns the number of agents that have one.
func (t *tunnels) count() (agents int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, open := range t.open {
		agents += len(open)
	}
	return agents
}

// routes returns one for each agent of a workspace, by their names.
func (t *tunnels) routes(workspace logicalcluster.Name) (found []route) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for target, open := range t.open[workspace] {
		found = append(found, route{target, open[len(open)-1]})
	}
	slices.SortFunc(found, func(a, b route) int { return cmp.Compare(a.target, b.target) })
	return found
}

// of returns their tunnels.
func (t *tunnels) of(workspace logicalcluster.Name) (found []*tunnel.Tunnel) {
	for _, r := range t.routes(workspace) {
		found = append(found, r.tunnel)
	}
	return found
}

// route is an open tunnel to a target's agent.
type route struct {
	target string
	tunnel *tunnel.Tunnel
}

// await returns a route to each of some targets that has a tunnel, in their order. If none has, it waits that long for one.
func (t *tunnels) await(ctx context.Context, workspace logicalcluster.Name, targets []string, patience time.Duration) (found []route) {
	for end := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		for _, target := range targets {
			if open := t.latest(agentID{workspace, target}); open != nil {
				found = append(found, route{target, open})
			}
		}
		if found != nil || !time.Now().Before(end) || ctx.Err() != nil {
			return found
		}
	}
}

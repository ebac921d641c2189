package gateway

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const (
	// reconnect is how long a request waits for an agent that may be dialling again.
	reconnect = 3 * time.Second
	// tunnelsPerAgent leaves room for tunnels whose end the gateway has yet to notice.
	tunnelsPerAgent = 3
)

type agentID struct {
	workspace logicalcluster.Name
	target    string
}

// tunnels are the open ones, the latest last.
type tunnels struct {
	mu   sync.Mutex
	open map[agentID][]*tunnel.Tunnel
}

func (t *tunnels) add(id agentID, added *tunnel.Tunnel) (remove func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[agentID][]*tunnel.Tunnel{}
	}
	if t.open[id] = append(t.open[id], added); len(t.open[id]) > tunnelsPerAgent {
		go t.open[id][len(t.open[id])-1-tunnelsPerAgent].Close()
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.open[id] = slices.DeleteFunc(t.open[id], func(other *tunnel.Tunnel) bool { return other == added }); len(t.open[id]) == 0 {
			delete(t.open, id)
		}
	}
}

func (t *tunnels) latest(id agentID) *tunnel.Tunnel {
	t.mu.Lock()
	defer t.mu.Unlock()
	if open := t.open[id]; len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

// count returns the number of agents that have one.
func (t *tunnels) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}

// of returns one for each agent of a workspace, by their names.
func (t *tunnels) of(workspace logicalcluster.Name) (found []*tunnel.Tunnel) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var targets []string
	for id := range t.open {
		if id.workspace == workspace {
			targets = append(targets, id.target)
		}
	}
	slices.Sort(targets)
	for _, target := range targets {
		open := t.open[agentID{workspace, target}]
		found = append(found, open[len(open)-1])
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

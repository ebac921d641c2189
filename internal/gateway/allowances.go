package gateway

import (
	"context"
	"sync"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// allowances gives each workspace the same number of places. They have no common limit, since a tenant with several
// workspaces could use that up for everyone.
type allowances struct {
	places int

	mu sync.Mutex
	// inUse has only the workspaces that hold a place or wait for one.
	inUse map[string]*allowance
}

type allowance struct {
	tunnel.Slots
	users int
}

func newAllowances(places int) *allowances {
	return &allowances{places: places, inUse: map[string]*allowance{}}
}

// take reports whether a place was free. If so, give must follow.
func (a *allowances) take(workspace string) bool { return a.enter(workspace, tunnel.Slots.Take) }

// await is take, and waits for a place until the context ends.
func (a *allowances) await(ctx context.Context, workspace string) bool {
	return a.enter(workspace, func(s tunnel.Slots) bool { return s.Await(ctx) })
}

func (a *allowances) give(workspace string) { a.count(workspace, -1).Give() }

func (a *allowances) enter(workspace string, take func(tunnel.Slots) bool) bool {
	taken := take(a.count(workspace, 1))
	if !taken {
		a.count(workspace, -1)
	}
	return taken
}

// count changes the number of a workspace's users, and returns its places.
func (a *allowances) count(workspace string, change int) tunnel.Slots {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.inUse[workspace] == nil {
		a.inUse[workspace] = &allowance{Slots: make(tunnel.Slots, a.places)}
	}
	one := a.inUse[workspace]
	if one.users += change; one.users == 0 {
		delete(a.inUse, workspace)
	}
	return one.Slots
}

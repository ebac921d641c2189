package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// roomTime makes one look at the waiting units of the changes that come together.
const roomTime = 5 * time.Millisecond

// waiter is a unit that this cluster would take, but for the room.
type waiter struct {
	workspace.Ref
	made    time.Time
	demands []capacity.Demand
}

// jobs has the Pods and Jobs that are placed by themselves wait until this cluster, or another, has room for them.
type jobs struct {
	room   *capacity.Tracker
	mapper origin.Mapper
	wake   func(workspace.Ref)

	mu      sync.Mutex
	waiting map[workspace.Ref]waiter
	// owners has the keys under which room is kept.
	owners map[workspace.Ref]string
	due    bool
}

func newJobs(ctx context.Context, room *capacity.Tracker, mapper origin.Mapper, wake func(workspace.Ref)) *jobs {
	j := &jobs{room: room, mapper: mapper, wake: wake, waiting: map[workspace.Ref]waiter{}, owners: map[workspace.Ref]string{}}
	context.AfterFunc(ctx, func() {
		j.mu.Lock()
		owners := slices.Collect(maps.Values(j.owners))
		j.mu.Unlock()
		for _, owner := range owners {
			room.Keep(owner, nil)
		}
	})
	return j
}

// owner returns the key under which the tracker counts a unit's Pods.
func (j *jobs) owner(u *unit) string {
	owner := workspace.OwnerKey(j.mapper.Map(u.namespace), u.members[0].resource.Served.Kind, u.ref.Name)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owners[u.ref] = owner
	return owner
}

// count keeps room for a unit that is placed here, until it has finished.
func (j *jobs) count(u *unit) {
	facts := u.facts.Unit
	if u.demands != nil && facts.Label.Includes(u.facts.Self.Name) {
		j.room.Keep(j.owner(u), u.demands)
	} else if !facts.Label.Unchosen() || facts.Started || len(facts.Holders) > 0 {
		j.forget(u.ref)
	}
}

// take keeps room for a unit's Pods if there is enough now. Otherwise the unit waits in line, and is woken when there is.
func (j *jobs) take(u *unit) (taken bool) {
	j.mu.Lock()
	j.waiting[u.ref] = waiter{u.ref, u.created, u.demands}
	j.mu.Unlock()
	if taken = j.room.Take(j.owner(u), u.demands); taken {
		j.stopWaiting(u.ref)
	}
	return taken
}

// stopWaiting passes a unit's turn on to the next.
func (j *jobs) stopWaiting(ref workspace.Ref) {
	j.mu.Lock()
	_, waited := j.waiting[ref]
	delete(j.waiting, ref)
	j.mu.Unlock()
	if waited {
		j.roomChanged()
	}
}

// forget gives a unit's room back.
func (j *jobs) forget(ref workspace.Ref) {
	j.mu.Lock()
	owner, kept := j.owners[ref]
	delete(j.owners, ref)
	j.mu.Unlock()
	if j.stopWaiting(ref); kept {
		j.room.Keep(owner, nil)
	}
}

// roomChanged soon wakes as many of those that wait as there is room for.
func (j *jobs) roomChanged() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.due || len(j.waiting) == 0 {
		return
	}
	j.due = true
	time.AfterFunc(roomTime, func() {
		j.mu.Lock()
		j.due = false
		line := slices.Collect(maps.Values(j.waiting))
		j.mu.Unlock()
		for _, ref := range fitting(line, j.room.Left()) {
			j.wake(ref)
		}
	})
}

// fitting shares some room out, to the oldest first.
func fitting(line []waiter, left capacity.Room) (refs []workspace.Ref) {
	slices.SortFunc(line, func(a, b waiter) int { return cmp.Or(a.made.Compare(b.made), cmp.Compare(a.Name, b.Name)) })
	for _, w := range line {
		if rest, fits := left.Without(w.demands...); fits {
			left, refs = rest, append(refs, w.Ref)
		}
	}
	return refs
}

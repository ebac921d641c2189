package placer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Room is the cluster's. An owner is as from workspace.OwnerKey.
type Room interface {
	// Left is nil while it is not known.
	Left() placement.Room
	// Take keeps room if there is enough now, and reports whether there was.
	Take(owner string, demands []placement.Demand) bool
	// Keep does so in any case. Without demands, it gives the room back.
	Keep(owner string, demands []placement.Demand)
}

// roomTime makes one look at the waiting units of the changes that come together.
const roomTime = 5 * time.Millisecond

// waiter is a unit that this cluster would take, but for the room.
type waiter struct {
	workspace.Ref
	made    time.Time
	demands []placement.Demand
}

// jobs has the Pods and Jobs that are placed by themselves wait until this cluster, or another, has room for them.
type jobs struct {
	room   Room
	mapper origin.Mapper
	wake   func(workspace.Ref)

	mu      sync.Mutex
	waiting map[workspace.Ref]waiter
	// owners has the keys under which room is kept.
	owners map[workspace.Ref]string
	due    bool
}

func newJobs(ctx context.Context, room Room, mapper origin.Mapper, wake func(workspace.Ref)) *jobs {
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

func (j *jobs) own(u *unit) (owner string, _ []placement.Demand) {
	r := u.members[0].resource
	owner = workspace.OwnerKey(j.mapper.Map(u.namespace), r.Served.Kind, u.Ref.Name)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owners[u.Ref] = owner
	return owner, placement.DemandOf(r.Kind, u.content.Content)
}

// count keeps room for a unit that is placed here, until it has finished.
func (j *jobs) count(u *unit, target string) {
	if u.RunOnce && u.content != nil && u.Label.Includes(target) && !u.finished {
		j.room.Keep(j.own(u))
		j.stopWaiting(u.Ref)
	} else if u.Label.Choice != "" || u.Label.Placement == "" || u.started || len(u.Holders) > 0 {
		j.forget(u.Ref)
	}
}

// offer takes the place of the first choice: any cluster that qualifies may take the unit, once it has room.
func (j *jobs) offer(u *unit, target string, choice placement.Choice) placement.Choice {
	if choice.Waiting != "" {
		j.stopWaiting(u.Ref)
		return choice
	}
	if u.claims == nil {
		here := u.Unit
		here.Anchor = target
		choice = placement.Choose(target, u.policy, here, u.fleet)
	}
	if choice.Waiting = "no cluster that qualifies has room for it now"; !choice.Write {
		j.stopWaiting(u.Ref)
		return choice
	}
	owner, demands := j.own(u)
	if u.claims == nil && u.policy.PrefersRoomier(target, u.Unit, u.fleet, demands) && !u.hasDeferred() {
		choice.Write = false
		j.stopWaiting(u.Ref)
		return choice
	}
	j.mu.Lock()
	j.waiting[u.Ref] = waiter{u.Ref, u.content.Content.GetCreationTimestamp().Time, demands}
	j.mu.Unlock()
	if choice.Write = j.room.Take(owner, demands); choice.Write {
		j.stopWaiting(u.Ref)
	}
	return choice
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
func fitting(line []waiter, left placement.Room) (refs []workspace.Ref) {
	slices.SortFunc(line, func(a, b waiter) int { return cmp.Or(a.made.Compare(b.made), cmp.Compare(a.Name, b.Name)) })
	for _, w := range line {
		if rest, fits := left.Without(w.demands...); fits {
			left, refs = rest, append(refs, w.Ref)
		}
	}
	return refs
}

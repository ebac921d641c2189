package placer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Room is the cluster's. An owner is as from controller.OwnerKey.
type Room interface {
	// Take keeps room if there is enough now, and reports whether there was.
	Take(owner string, demands []placement.Demand) bool
	// Keep does so in any case. Without demands, it gives the room back.
	Keep(owner string, demands []placement.Demand)
}

// gatherTime makes one look at the waiting units of the many changes by which a Pod ends.
const gatherTime = 100 * time.Millisecond

// jobs has the Pods and Jobs that are placed by themselves wait until this cluster, or another, has room for them.
type jobs struct {
	room   Room
	mapper origin.Mapper
	wake   func(controller.Ref)

	mu sync.Mutex
	// waiting has the time at which each was made, and owners the keys under which room is kept.
	waiting map[controller.Ref]time.Time
	owners  map[controller.Ref]string
	due     bool
}

func newJobs(ctx context.Context, room Room, mapper origin.Mapper, wake func(controller.Ref)) *jobs {
	j := &jobs{room: room, mapper: mapper, wake: wake, waiting: map[controller.Ref]time.Time{}, owners: map[controller.Ref]string{}}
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
	owner = controller.OwnerKey(j.mapper.Map(u.namespace), r.Served.Kind, u.Ref.Name)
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
	} else if u.Label.Choice != "" || u.Label.Placement == "" {
		j.forget(u.Ref)
	}
}

// offer takes the place of the first choice: any cluster that qualifies may take the unit, once it has room.
func (j *jobs) offer(u *unit, target string, choice placement.Choice) placement.Choice {
	if choice.Waiting != "" {
		return choice
	}
	if u.claims == nil {
		here := u.Unit
		here.Anchor = target
		choice = placement.Choose(target, u.policy, here, u.fleet)
	}
	if choice.Waiting = "no cluster that qualifies has room for it now"; !choice.Write {
		return choice
	}
	j.mu.Lock()
	j.waiting[u.Ref] = u.content.Content.GetCreationTimestamp().Time
	j.mu.Unlock()
	owner, demands := j.own(u)
	if u.claims == nil && u.policy.PrefersRoomier(target, u.Unit, u.fleet, demands) && !u.hasDeferred() {
		choice.Write = false
	} else {
		choice.Write = j.room.Take(owner, demands)
	}
	return choice
}

func (j *jobs) stopWaiting(ref controller.Ref) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.waiting, ref)
}

// forget gives a unit's room back.
func (j *jobs) forget(ref controller.Ref) {
	j.mu.Lock()
	owner, kept := j.owners[ref]
	delete(j.owners, ref)
	delete(j.waiting, ref)
	j.mu.Unlock()
	if kept {
		j.room.Keep(owner, nil)
	}
}

// roomChanged soon wakes those that wait, the oldest first.
func (j *jobs) roomChanged() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.due || len(j.waiting) == 0 {
		return
	}
	j.due = true
	time.AfterFunc(gatherTime, func() {
		j.mu.Lock()
		j.due = false
		line := slices.SortedFunc(maps.Keys(j.waiting), func(a, b controller.Ref) int {
			return cmp.Or(j.waiting[a].Compare(j.waiting[b]), cmp.Compare(a.Name, b.Name))
		})
		j.mu.Unlock()
		for _, ref := range line {
			j.wake(ref)
		}
	})
}

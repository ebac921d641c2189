package census

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
)

const (
	// judges is the number of agents that watch the heartbeats of a large fleet. The second writes what the first leaves undone.
	judges = 2
	// gatherTime lets changes that come together be written together. The second judge waits for secondsWait longer.
	gatherTime  = 200 * time.Millisecond
	secondsWait = 5 * time.Second
	// trustTime is how long a Roster counts without a renewal. Each doubling of an agent's rank adds a trustStep, so that the agents
	// whose turn is next have renewed it before hundreds begin to watch.
	trustTime = api.HeartbeatInterval + 10*time.Second
	trustStep = 5 * time.Second
)

// rankOf counts the living agents before a cluster's that can write the Roster.
func rankOf(own string, fleet decision.Fleet) (rank int) {
	for _, c := range fleet {
		if c.Name < own && c.Alive && c.TakesPart && c.Protocol >= api.ProtocolFleet {
			rank++
		}
	}
	return rank
}

// follows reports whether an agent goes by a Roster of that age, in place of the SyncTargets.
func follows(own string, fleet decision.Fleet, age time.Duration) bool {
	rank := rankOf(own, fleet)
	return len(fleet) > api.SmallFleet && rank >= judges && age < trustTime+time.Duration(bits.Len(uint(rank-1)))*trustStep
}

// compose returns the Roster of some members. It keeps the last Roster's values where new ones would tell its readers nothing.
// The room changes all the time, and is taken over only withRoom.
func compose(members, last []api.Member, withRoom bool) (spec api.RosterSpec) {
	restored, groups := api.LastRestore(members), map[string]int{}
	for _, m := range members {
		if i, listed := slices.BinarySearchFunc(last, m, byName); listed {
			m = steadied(m, last[i], restored, withRoom)
		}
		key := strings.Join(m.Syncs, " ")
		if _, has := groups[key]; !has {
			groups[key], spec.Groups = len(spec.Groups), append(spec.Groups, api.RosterGroup{Syncs: m.Syncs})
		}
		m.Syncs = nil
		spec.Groups[groups[key]].Clusters = append(spec.Groups[groups[key]].Clusters, m)
	}
	return spec
}

func steadied(m, last api.Member, restored time.Time, withRoom bool) api.Member {
	switch silent := m.SilentSeconds != nil; {
	case silent && last.SilentSeconds != nil && m.Heartbeat.Equal(&last.Heartbeat):
		m.SilentSeconds = last.SilentSeconds
	case !silent && last.Heartbeat.After(restored):
		m.Heartbeat = last.Heartbeat
	}
	if !withRoom {
		m.Room = last.Room
	}
	return m
}

// membersOf is the way back from compose.
func membersOf(spec api.RosterSpec) (members []api.Member) {
	for _, group := range spec.Groups {
		for _, m := range group.Clusters {
			m.Syncs = group.Syncs
			members = append(members, m)
		}
	}
	slices.SortFunc(members, byName)
	return members
}

func byName(a, b api.Member) int { return cmp.Compare(a.Name, b.Name) }

// awaitsHeartbeat reports whether a cluster that is not silent has yet to report after a restore.
func awaitsHeartbeat(members []api.Member) bool {
	restored := api.LastRestore(members)
	return !restored.IsZero() && slices.ContainsFunc(members, func(m api.Member) bool { return m.SilentSeconds == nil && !m.Heartbeat.After(restored) })
}

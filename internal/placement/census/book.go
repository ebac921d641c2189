package census

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
)

// inTouch is the longest wait for the agent's own heartbeat to come back. After that, it no longer counts the others' silence.
const inTouch = api.HeartbeatInterval + 20*time.Second

// book is what an agent knows of the clusters, from either source. It has no client and no clock, and its owner locks it.
type book struct {
	own     string
	entries map[string]*entry
	// inTouchSince is when this agent last came back into touch with kcp. It is zero while it is out of touch.
	inTouchSince time.Time
}

// entry is one cluster. Its Member has no SilentSeconds.
type entry struct {
	api.Member
	// heard is when its heartbeat last advanced. It is zero if the entry comes from the Roster, which says whether it is stale.
	heard time.Time
	// since is a time, by this agent's clock, by which that heartbeat had been sent.
	since time.Time
	stale bool
}

func (e *entry) silent() bool { return e.stale || e.Stopped }

// news says how far a change matters. Each value includes those before it.
type news int

const (
	// nothing also stands for a heartbeat that is on time.
	nothing news = iota
	// newRoom changes all the time, and is no reason to decide anything again.
	newRoom
	newFacts
)

func newsIn(before, after *entry) news {
	if before == nil || before.stale != after.stale || after.silent() && !before.since.Equal(after.since) {
		return newFacts
	}
	a, b := before.Member, after.Member
	a.Heartbeat, a.Room = b.Heartbeat, b.Room
	switch {
	case !reflect.DeepEqual(a, b) || before.Heartbeat.IsZero() != after.Heartbeat.IsZero():
		return newFacts
	case !equality.Semantic.DeepEqual(before.Room, after.Room):
		return newRoom
	}
	return nothing
}

// see takes a state of a SyncTarget. live says that it has come as it happened, and not in a list.
func (b *book) see(m api.Member, at time.Time, live bool) news {
	before, next := b.entries[m.Name], &entry{Member: m, heard: m.Heartbeat.Time, since: at}
	switch {
	case before != nil && m.Heartbeat.Equal(&before.Heartbeat):
		next.heard, next.since = cmp.Or(before.heard, next.heard), before.since
	case before != nil && m.Heartbeat.After(before.Heartbeat.Time) && live, m.Heartbeat.After(at):
		next.heard = at
	} // Otherwise only the other's clock tells how old it is.
	next.stale = at.Sub(next.heard) >= api.DeadAfter
	b.entries[m.Name] = next
	found := newsIn(before, next)
	if m.Name == b.own && (before == nil || b.inTouchSince.IsZero() || next.heard.Sub(before.heard) > inTouch) && b.inTouch(at) {
		b.inTouchSince, found = at, newFacts
	}
	return found
}

// adopt replaces the other clusters by those of a Roster, which arrived at a time.
func (b *book) adopt(members []api.Member, at time.Time) (found news) {
	next := make(map[string]*entry, len(members))
	for _, m := range members {
		before, e := b.entries[m.Name], &entry{Member: m, since: at, stale: m.SilentSeconds != nil}
		if m.Name == b.own {
			continue
		} else if e.stale {
			e.since, e.SilentSeconds = at.Add(-time.Duration(*m.SilentSeconds)*time.Second), nil
		}
		if before != nil && before.silent() && before.stale == e.stale && m.Heartbeat.Equal(&before.Heartbeat) {
			e.since = before.since
		}
		next[m.Name], found = e, max(found, newsIn(before, e))
	}
	if own := b.entries[b.own]; own != nil {
		next[b.own] = own
	}
	if len(next) != len(b.entries) {
		found = newFacts
	}
	b.entries = next
	return found
}

// keep forgets the clusters that fail a test.
func (b *book) keep(test func(name string) bool) news {
	count := len(b.entries)
	if maps.DeleteFunc(b.entries, func(name string, _ *entry) bool { return !test(name) }); len(b.entries) < count {
		return newFacts
	}
	return nothing
}

// tick notes the silences that have become too long.
func (b *book) tick(now time.Time) (found news) {
	for _, e := range b.entries {
		if !e.stale && !e.heard.IsZero() && now.Sub(e.heard) >= api.DeadAfter {
			e.stale, found = true, newFacts
		}
	}
	if !b.inTouchSince.IsZero() && !b.inTouch(now) {
		b.inTouchSince, found = time.Time{}, newFacts
	}
	return found
}

// inTouch reports whether the agent's last heartbeat has come back through a watch, so that kcp both hears and answers it.
func (b *book) inTouch(now time.Time) bool {
	own := b.entries[b.own]
	return own != nil && now.Sub(own.heard) < inTouch
}

// silentSince returns zero unless a cluster is stale or has stopped, and this agent can count its silence.
func (b *book) silentSince(e *entry) time.Time {
	switch {
	case !e.silent() || b.inTouchSince.IsZero():
		return time.Time{}
	case e.since.Before(b.inTouchSince):
		return b.inTouchSince
	}
	return e.since
}

func (b *book) sorted() []*entry {
	return slices.SortedFunc(maps.Values(b.entries), func(a, b *entry) int { return cmp.Compare(a.Name, b.Name) })
}

func (b *book) clusters() decision.Fleet {
	var fleet decision.Fleet
	for _, e := range b.sorted() {
		c := decision.ClusterOf(e.Member, e.stale)
		c.SilentSince, fleet = b.silentSince(e), append(fleet, c)
	}
	return fleet
}

// members returns the clusters as a Roster would list them at a time.
func (b *book) members(now time.Time) (members []api.Member) {
	for _, e := range b.sorted() {
		m := e.Member
		if e.stale {
			m.SilentSeconds = new(int(now.Sub(cmp.Or(b.silentSince(e), now)).Seconds()))
		}
		members = append(members, m)
	}
	return members
}

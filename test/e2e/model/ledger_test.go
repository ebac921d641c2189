package model

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// ledger is the model: all that the driver has ordered. An order is noted before it is sent, so the judge never
// sees an effect before its cause.
type ledger struct {
	sync.Mutex
	lives      map[int]*life
	latest     map[slot]*life
	namespaces map[string]*timeline
	// removed are the copies that the driver deleted in a cluster, and the children whose mirrors it deleted.
	removed sets.Set[types.UID]
}

// life is one original, from its creation on.
type life struct {
	slot  slot
	label timeline
	// deleted says that a user deleted it, and vanished when it was taken away behind the agents' backs.
	deleted  bool
	vanished time.Time
	// backingUp says that it has another party's finalizer.
	backingUp bool
	// unguarded says that its finalizer was forced off, which voids the promises that rest on that.
	unguarded bool
	// succeeded says that its copy finished, and that nobody tore the outcome away from the agent.
	succeeded bool
	copies    sets.Set[types.UID]
}

func newLedger() *ledger {
	return &ledger{lives: map[int]*life{}, latest: map[slot]*life{}, namespaces: map[string]*timeline{}, removed: sets.New[types.UID]()}
}

func (l *ledger) with(use func()) {
	l.Lock()
	defer l.Unlock()
	use()
}

func (l *ledger) begin(s slot, label string) (id int) {
	l.Lock()
	defer l.Unlock()
	id = len(l.lives) + 1
	l.lives[id] = &life{slot: s, label: timeline{{label: label}}, copies: sets.New[types.UID]()}
	l.latest[s] = l.lives[id]
	return id
}

// relabel counts both the old label and the new one as possible for as long as the write is under way.
func (l *ledger) relabel(labels *timeline, label string, write func() error) error {
	l.with(func() { *labels = append(*labels, period{label: label}) })
	defer l.with(func() { (*labels)[len(*labels)-2].over = time.Now() })
	return write()
}

// placedSince reports whether the original has certainly been placed on the target all the time since then.
func (l *ledger) placedSince(original *life, target string, since time.Time) bool {
	if original.slot.kind.isDependency() {
		return original.label.only(since, target)
	}
	return original.label.only(since, target) ||
		original.label.only(since, target, unlabelled) && l.namespaces[original.slot.namespace].only(since, target)
}

// timeline is the history of a target label.
type timeline []period

type period struct {
	label string
	over  time.Time // zero while it may still hold
}

func (t timeline) only(since time.Time, labels ...string) bool {
	return !slices.ContainsFunc(t, func(p period) bool {
		return (p.over.IsZero() || !p.over.Before(since)) && !slices.Contains(labels, p.label)
	})
}

package model

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// ledger is the model: all that the driver has ordered. An order is noted before it is sent, so the judge never
// sees an effect before its cause.
type ledger struct {
	sync.Mutex
	lives      map[int]*life
	latest     map[slot]*life
	namespaces map[string]*unit
	policies   map[string]timeline[policy]
	// drained has the end of each cluster's last drain, which is zero while that lasts.
	drained   map[string]time.Time
	partition partition
	outage    outage
	// edited has the time of each edit of a Deployment, and ill the wards in which those do not get ready.
	edited map[int]time.Time
	ill    map[ward]health
	// removed are the copies that the driver deleted in a cluster, and the children whose mirrors it deleted.
	removed sets.Set[types.UID]
}

// staleness is how long an agent may take to hear of a change to a SyncTarget or a Placement.
const staleness = 30 * time.Second

// unit is what can have a label: a Namespace or an original.
type unit struct {
	label timeline[string]
	// choice, moves and seen are not orders. They are from the watch of the workspace, and may lag.
	choice timeline[string]
	moves  timeline[[]move]
	seen   *object
}

func newUnit(label string) unit {
	return unit{label: timeline[string]{{value: label}}, choice: timeline[string]{{}}, moves: timeline[[]move]{{}}}
}

// life is one original, from its creation on.
type life struct {
	unit
	slot  slot
	began time.Time
	// deleted says that a user deleted it, and vanished when it was taken away behind the agents' backs.
	deleted  bool
	vanished time.Time
	deletion deletion
	// awaitsAdoption says that it is made anew while its agent is away, so that nothing can excuse the end of its copy.
	awaitsAdoption bool
	// restored says that a restore of kcp has undone a change to it.
	restored bool
	// backingUp says that it has another party's finalizer.
	backingUp bool
	// unguarded says that its finalizer was forced off, which voids the promises that rest on that.
	unguarded bool
	// succeeded says that its copy finished, and that nobody tore the outcome away from the agent.
	succeeded bool
	copies    sets.Set[types.UID]
	// volumes has the cluster of each volume that a claim's copies were bound to.
	volumes map[string]string
	pin     pin
}

func newLedger() *ledger {
	return &ledger{
		lives: map[int]*life{}, latest: map[slot]*life{}, namespaces: map[string]*unit{},
		policies: map[string]timeline[policy]{}, drained: map[string]time.Time{}, removed: sets.New[types.UID](),
		edited: map[int]time.Time{}, ill: map[ward]health{},
	}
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
	l.lives[id] = &life{unit: newUnit(label), slot: s, began: time.Now(), copies: sets.New[types.UID](), volumes: map[string]string{}}
	l.latest[s] = l.lives[id]
	return id
}

// relabel counts both the old label and the new one as possible for as long as the write is under way.
func (l *ledger) relabel(labels *timeline[string], label string, write func() error) error {
	l.with(func() { *labels = append(*labels, period[string]{value: label}) })
	defer l.with(func() { labels.endPrevious() })
	return write()
}

func (l *ledger) unitOf(where slot, o *object) *unit {
	if where.kind == namespaces {
		return l.namespaces[where.name]
	}
	return &l.lives[o.life()].unit
}

// placesSince returns every place that an original may have had since then.
func (l *ledger) placesSince(original *life, since time.Time) []place {
	places := original.placesSince(since)
	if own := slices.DeleteFunc(slices.Clone(places), func(p place) bool { return p.label == unlabelled }); len(own) < len(places) && !original.slot.kind.isDependency() {
		places = append(own, l.namespaces[original.slot.namespace].placesSince(since)...)
	}
	for i, p := range places {
		places[i] = p.forKind(original.slot.kind)
	}
	return places
}

func (u *unit) placesSince(since time.Time) (places []place) {
	for _, label := range u.label.since(since) {
		for _, choice := range u.choice.since(since) {
			p := placeOf(label, choice)
			if label == unlabelled { // A Namespace that has lost its label stays in all the clusters that it was in.
				p.Placed = placement.ParsePlaced(choice)
			}
			places = append(places, p)
		}
	}
	return places
}

func (l *ledger) drainedLately(target string) bool {
	until, drained := l.drained[target]
	return drained && (until.IsZero() || time.Since(until) < staleness)
}

// partition is a cut between an agent and kcp that outlasts failoverAfter. The zero partition is none.
type partition struct {
	target       string
	began, ended time.Time
	// heard is the target's last heartbeat before the cut.
	heard time.Time
	// restarted says that the agent was killed during the cut. It then cannot know for how long it has been away.
	restarted bool
}

func (p partition) lasts() bool { return p.target != "" && p.ended.IsZero() }

func (p partition) isolates(target string) bool { return p.lasts() && p.target == target }

// silence returns how long a target may have gone unheard, or zero unless it has been cut off at some time since then.
func (p partition) silence(target string, since time.Time) time.Duration {
	if p.target != target || !p.lasts() && p.ended.Before(since) {
		return 0
	}
	return time.Since(p.heard)
}

// timeline is the history of a label, a choice, a unit's moves or a Placement's spec.
type timeline[T any] []period[T]

type period[T any] struct {
	value T
	over  time.Time // zero while it may still hold
}

func (t timeline[T]) last() T { return t[len(t)-1].value }

// endPrevious says that only the last value holds from now on.
func (t timeline[T]) endPrevious() {
	if len(t) > 1 {
		t[len(t)-2].over = time.Now()
	}
}

// set adds a value that is known to hold already.
func (t *timeline[T]) set(value T) {
	*t = append(*t, period[T]{value: value})
	t.endPrevious()
}

func (t timeline[T]) since(then time.Time) (values []T) {
	for _, p := range t {
		if p.over.IsZero() || !p.over.Before(then) {
			values = append(values, p.value)
		}
	}
	return values
}

// labelledOnly reports whether a unit has had no other label since then.
func (u *unit) labelledOnly(since time.Time, label string) bool {
	return !slices.ContainsFunc(u.label.since(since), func(other string) bool { return other != label })
}

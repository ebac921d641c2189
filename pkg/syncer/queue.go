package syncer

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// key names a piece of work in one workspace, in upstream's terms, whichever side caused it.
type key struct{ resource, namespace, name string }

// scope returns the namespace that a key is in, or is.
func (k key) scope() string {
	if k.resource == kinds.Namespaces {
		return k.name
	}
	return k.namespace
}

// Work that is not an object has a resource name that no API can have.
const (
	apiWork   = "(api)"
	sweepWork = "(sweep)"
	eventWork = "(event)"
)

var sweepKey = key{resource: sweepWork}

func apiKey(resource string) key   { return key{resource: apiWork, name: resource} }
func namespaceKey(name string) key { return key{resource: kinds.Namespaces, name: name} }

// work runs the queue until the session ends. Each workspace has workers of its own, so a busy or hung one
// takes none from another, and they exist only while there is work, so an idle one costs little.
func (s *session) work() {
	var workers sync.WaitGroup
	defer workers.Wait()
	slots := make(chan struct{}, s.options.Workers)
	for {
		slots <- struct{}{}
		k, shutDown := s.queue.Get()
		if shutDown || s.ctx.Err() != nil {
			return
		}
		workers.Go(func() {
			defer func() { <-slots }()
			defer s.queue.Done(k)
			ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
			defer cancel()
			if err := s.reconcile(ctx, k); s.ctx.Err() == nil {
				s.conclude(k, err)
			}
		})
	}
}

// reconcile brings one key up to date. A pass also calls it for what its object needs. Those calls only
// go one way, from workload to dependency to anchor and namespace, so the locks cannot deadlock.
func (s *session) reconcile(ctx context.Context, k key) error {
	m, unlock := s.memos.lock(k)
	defer unlock()
	switch r := s.resource(k.resource); {
	case k.resource == apiWork:
		return s.reconcileAPI(ctx, k.name)
	case k.resource == sweepWork:
		return s.sweep(ctx)
	case s.upstream.webhooks[k.resource].Store != nil:
		return s.checkWebhooks(k, s.upstream.webhooks[k.resource].side)
	case !s.serves(k.scope()) || !s.founded(k.scope()):
		return nil
	case k.resource == kinds.Namespaces:
		return s.reconcileNamespace(ctx, k.name, m, false)
	case k.resource == eventWork:
		return s.relayEvent(ctx, k, m)
	case r == nil:
		s.forget(k)
		return nil
	default:
		p := &pass{session: s, resource: r, key: k, memo: m}
		if r.Role == kinds.Dependency && api.Reserved(k.name) {
			return p.unlessSettled(ctx, p.supply)
		}
		return p.unlessSettled(ctx, p.run)
	}
}

// forget drops all that was noted about an object which needs no more care.
func (s *session) forget(k key) {
	s.declare(k, nil)
	s.lingering.set(k, false)
	s.setOrphan(k, false)
	s.expiries.set(k, time.Time{})
	s.cluster.rollouts.Leave(rollout{s, k})
}

// declare records what an object needs, and queues whatever that brings or sets free.
func (s *session) declare(user key, needs []key) {
	for _, changed := range s.needs.Set(user, needs) {
		s.queue.Add(changed)
	}
}

// memo is what the agent remembers of a key between passes. Losing it costs a little time, and no more.
type memo struct {
	applied translate.Stamp // what was last applied
	contest pace.Contest
	// unownable is a field that still looked like drift after its repair, since admission rewrites all of it.
	unownable string

	statusWrites *rate.Limiter
	statusSent   statusSent
	relayed      string // an Event's resource version

	spareSince time.Time
	token      translate.Token
	issued     time.Time
}

// memos gives each key's memo to one goroutine at a time.
type memos struct {
	mu      sync.Mutex
	entries map[key]*memoEntry
}

type memoEntry struct {
	sync.Mutex
	memo
	users int
}

func (m *memos) lock(k key) (_ *memo, unlock func()) {
	m.mu.Lock()
	if m.entries == nil {
		m.entries = map[key]*memoEntry{}
	}
	e := m.entries[k]
	if e == nil {
		e = &memoEntry{}
		m.entries[k] = e
	}
	e.users++
	m.mu.Unlock()

	e.Lock()
	return &e.memo, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if e.users--; e.users == 0 && e.memo == (memo{}) {
			delete(m.entries, k)
		}
		e.Unlock()
	}
}

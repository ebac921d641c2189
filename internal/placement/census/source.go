package census

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// tick is how often the clock is read, for clusters that fall silent and for a Roster that nobody renews.
const tick = time.Second

// source fills a Census from the SyncTargets or from the Roster, and switches between the two.
type source struct {
	census *Census
	views  *workspace.Views
	roster *roster
	judge  *judge
	// queue has one key.
	queue    *queue.Queue[struct{}, struct{}]
	lifetime context.Context

	// direct is nil unless the agent watches the SyncTargets. switching is held while that changes.
	direct    atomic.Pointer[directWatch]
	switching sync.Mutex
}

type directWatch struct {
	apply.Client
	stop context.CancelFunc
}

func newSource(c *Census, reporter *report.Reporter, apis workspace.Installer) *source {
	s := &source{census: c, views: c.views, roster: &roster{views: c.views}}
	s.queue = report.PeriodicQueue(reporter, s.reconcile)
	s.judge = newJudge(s, reporter, apis)
	return s
}

func (s *source) start(ctx context.Context) {
	s.lifetime = ctx
	wake := func() { s.queue.Add(struct{}{}) }
	s.census.Changes.Add(ctx, s.queue.Add, s.judge.Add)
	s.roster.start(ctx, func() { wake(); s.judge.Add(struct{}{}) })
	s.views.Target.Client.OnChange(ctx, func(change watch.Change) {
		if s.direct.Load() == nil {
			s.census.See(change)
		}
	})
	// Most workspaces have no Roster, and need not wait for the queues to start.
	startDirect := func(error) {
		if !s.census.Known() && s.roster.absent() {
			s.watchDirectly()
		}
		wake()
	}
	s.views.Upstream.CRDs.OnList(ctx, startDirect)
	startDirect(nil)
}

func (s *source) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	c, own := s.census, s.views.Target.Name
	if c.edit(func(b *book) news { return b.tick(time.Now()) }); len(c.Clusters()) != 1 {
		turn.After(tick)
	}
	read, err := s.roster.read(ctx)
	if errors.Is(err, watch.ErrNotListed) || connect.Transient(err) {
		return err
	}
	// A judge goes by what it sees itself, since the Roster may be about to change.
	direct := s.direct.Load()
	follow := read != nil && read.fleet.Get(own) != nil && follows(own, read.fleet, s.age()) && (direct == nil || rankOf(own, c.Clusters()) >= judges)
	if !follow {
		s.watchDirectly()
		return err
	}
	if s.stopWatching() || !read.adopted {
		read.adopted = true
		c.complete(func(b *book) news { return b.adopt(read.members, read.arrived) })
		s.views.Health.Changed()
	}
	return nil
}

// age is that of the Roster. It leaves out the time in which kcp was away, or all agents would begin to watch when it returns. An agent that is starting, or
// that watches already, has no such excuse.
func (s *source) age() time.Duration {
	age := time.Since(s.roster.renewed())
	if s.direct.Load() != nil || !s.census.Known() {
		return age
	}
	return min(age, time.Since(cmp.Or(s.census.InTouchSince(), time.Now())))
}

// needed are the fields of a SyncTarget that make a Member.
var needed = []string{
	`"metadata":metadata.{name,labels,annotations,creationTimestamp}`, "spec",
	`"status":status.{conditions,home,lastHeartbeatTime,protocol,room,"placement":placement.{keeps,syncs,takesPart}}`,
}

func (s *source) watchDirectly() {
	s.switching.Lock()
	defer s.switching.Unlock()
	if s.direct.Load() != nil {
		return
	}
	ctx, stop := context.WithCancel(s.lifetime)
	targets := workspace.NewClient(s.views.Upstream.Server, api.SyncTargets, watch.Config{
		AlwaysList: true, Trim: func(o *watch.Object) *watch.Object { return o.Only(needed...) },
	})
	s.direct.Store(&directWatch{targets, stop})
	targets.OnChange(ctx, s.census.See)
	targets.OnList(ctx, func(err error) {
		if err != nil {
			s.census.Changes.Notify(struct{}{})
			return
		}
		s.census.complete(func(b *book) news {
			b.keep(func(name string) bool { return targets.Get("", name) != nil })
			return newFacts // A failure may have ended.
		})
	})
	s.views.Health.Follow(ctx, targets)
	targets.Start(ctx)
}

// stopWatching reports whether there was a watch to stop.
func (s *source) stopWatching() bool {
	s.switching.Lock()
	defer s.switching.Unlock()
	direct := s.direct.Swap(nil)
	if direct != nil {
		direct.stop()
	}
	return direct != nil
}

// watching reports whether the Census is up to date with the SyncTargets themselves.
func (s *source) watching() bool {
	direct := s.direct.Load()
	return direct != nil && direct.Err(strictly) == nil
}

// err is nil for a watch that has only just replaced the Roster.
func (s *source) err() error {
	if direct := s.direct.Load(); direct != nil {
		if err := direct.Err(strictly); !errors.Is(err, watch.ErrNotListed) {
			return err
		}
	}
	return nil
}

func strictly(string) bool { return false }

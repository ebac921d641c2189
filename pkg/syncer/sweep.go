package syncer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// orphans are the copies that no original vouches for, and since when. A restart starts their grace anew.
type orphans struct {
	mu    sync.Mutex
	since map[key]time.Time
}

func (o *orphans) all() map[key]time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.since)
}

func (o *orphans) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.since)
}

func (s *session) setOrphan(k key, orphan bool) {
	s.orphans.mu.Lock()
	defer s.orphans.mu.Unlock()
	if _, known := s.orphans.since[k]; known == orphan {
		return
	}
	if s.orphans.since == nil {
		s.orphans.since = map[key]time.Time{}
	}
	if orphan {
		s.orphans.since[k] = time.Now()
		s.log.Info("Found a copy without an original", "resource", k.resource, "object", klog.KRef(k.namespace, k.name), "grace", s.options.OrphanGrace.Duration)
	} else {
		delete(s.orphans.since, k)
	}
	s.queue.AddAfter(sweepKey, time.Second)
	s.report.ring()
}

// brake says why no orphan may go, or returns nil.
func (s *session) brake() error {
	count, limit := s.orphans.count(), s.options.OrphanLimit
	released, _ := strconv.Atoi(s.target.Load().Annotations[api.AnnotationReleaseOrphans])
	switch unhealthy := s.health(); {
	case count == 0:
		return nil
	case count > max(limit, released):
		return fmt.Errorf("%d copies have no original, more than the limit of %d, so none is deleted. Restore the originals, "+
			"or let the copies go with: kubectl annotate synctarget %s --overwrite %s=%d", count, limit, s.Target, api.AnnotationReleaseOrphans, count)
	case unhealthy != nil:
		return fmt.Errorf("%d copies have no original, and none is deleted while not everything can be read: %w", count, unhealthy)
	}
	return nil
}

// sweep removes the orphans whose grace is over, unless the brake holds.
func (s *session) sweep(ctx context.Context) error {
	// Until the queue has been worked off, more orphans may be on their way into the count.
	if s.queue.Len() > 0 {
		s.queue.AddAfter(sweepKey, time.Second)
		return nil
	}
	if err := s.brake(); err != nil {
		s.notices.Post(err)
		s.queue.AddAfter(sweepKey, longestRetry)
		return nil
	}
	all := s.orphans.all()
	if len(all) == 0 {
		return s.resetBrake(ctx)
	}
	var errs []error
	for k, since := range all {
		if rest := s.options.OrphanGrace.Duration - time.Since(since); rest > 0 {
			s.queue.AddAfter(sweepKey, rest)
		} else if s.brake() == nil {
			errs = append(errs, s.sweepOne(ctx, k))
		}
	}
	return errors.Join(errs...)
}

// sweepOne decides once more, and removes the object if it is an orphan still.
func (s *session) sweepOne(ctx context.Context, k key) error {
	m, unlock := s.memos.lock(k)
	defer unlock()
	if k.resource == kinds.Namespaces {
		return s.reconcileNamespace(ctx, k.name, m, true)
	}
	if r := s.resource(k.resource); r != nil {
		return (&pass{session: s, resource: r, key: k, memo: m, sweeping: true}).run(ctx)
	}
	s.forget(k)
	return nil
}

// resetBrake uses up a release, so that it does not cover the next accident.
func (s *session) resetBrake(ctx context.Context) error {
	target := s.target.Load()
	if target.Annotations[api.AnnotationReleaseOrphans] == "" {
		return nil
	}
	_, err := s.upstream.targets.annotate(ctx, target, api.AnnotationReleaseOrphans, "")
	return err
}

func (p *pass) removeOrphan(ctx context.Context) error {
	if !p.sweeping {
		return nil
	}
	if err := p.confirmStaying(ctx); err != nil {
		return err
	}
	if err := p.confirmOriginal(ctx); err != nil {
		return err
	}
	if p.resource.Role == kinds.Claim {
		return p.retain(ctx)
	}
	if _, err := p.markClaims(ctx, p.live.Unstructured, p.Target); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Sweeping a copy without an original", "resource", p.key.resource, "object", klog.KObj(p.live))
	return p.removeCopy(ctx, "it has no original")
}

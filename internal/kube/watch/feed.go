package watch

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// The pause between two lists doubles from the first value to the second, which bounds the time that it
// takes to notice that a server is back.
const (
	firstPause   = 200 * time.Millisecond
	longestPause = 3 * time.Second
)

// feed fills one scope of a Store. It is the store of a cache.Reflector.
type feed struct {
	store *shared
	scope Scope

	// The Store's lock guards these.
	version string // how far the watch has come; empty before the first list
	err     error
}

func (f *feed) run(ctx context.Context) {
	// The owner reports errors, once each. A reflector would log them on every attempt.
	quiet := klog.FromContext(ctx).V(4)
	ctx = klog.NewContext(ctx, quiet)
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		began := time.Now()
		source := &source{feed: f, ctx: ctx}
		reflector := cache.NewReflectorWithOptions(source, nil, f, cache.ReflectorOptions{Name: "watch", Logger: &quiet})
		if err := reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			f.fail(source.cause(err))
		}
		if time.Since(began) > time.Minute {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(pause, 0.3)):
		}
	}
}

func (f *feed) fail(err error) {
	if errors.Is(err, errCutShort) {
		return // The next list will tell.
	}
	f.store.mu.Lock()
	f.err = err
	f.store.mu.Unlock()
	f.store.lists.Notify(err)
}

func (f *feed) Add(obj any) error { return f.Update(obj) }

func (f *feed) Update(obj any) error {
	o, s := obj.(*entry).Object, f.store
	outdated := func(cached *Object) bool {
		return cached == nil || newer(o.ResourceVersion, cached.ResourceVersion)
	}
	s.mu.RLock()
	before := s.get(o)
	s.mu.RUnlock()
	var after *Object
	if outdated(before) {
		after = s.admit(o)
	}
	s.mu.Lock()
	f.version, before = o.ResourceVersion, s.get(o)
	changed := after != nil && outdated(before)
	if changed {
		s.set(after)
	}
	s.mu.Unlock()
	if changed {
		s.notify(Change{Before: before, After: after})
	}
	return nil
}

func (f *feed) Delete(obj any) error {
	o, s := obj.(*entry).Object, f.store
	s.mu.Lock()
	f.version = o.ResourceVersion
	before := s.get(o)
	gone := before != nil && !newer(before.ResourceVersion, f.version)
	if gone {
		s.remove(before)
	}
	s.mu.Unlock()
	if gone {
		s.notify(Change{Before: before})
	}
	return nil
}

// Replace trusts the list over the cache, even where the cache seems newer: the server may have been
// restored from a backup. It reports every object, so that work which failed in an outage is taken up.
func (f *feed) Replace(items []any, version string) error {
	changes := make([]Change, 0, len(items))
	listed := make(map[*Object]bool, len(items))
	s := f.store
	s.mu.Lock()
	for _, item := range items {
		o := item.(*entry).Object
		changes = append(changes, Change{Before: s.get(o), After: o, Listed: true})
		listed[o] = true
		s.set(o)
	}
	for _, p := range s.parts {
		for _, objects := range p.objects {
			for _, o := range objects {
				if !listed[o] && f.scope.covers(o.Namespace, o.Name) {
					changes = append(changes, Change{Before: o, Listed: true})
					s.remove(o)
				}
			}
		}
	}
	f.version, f.err = version, nil
	s.mu.Unlock()
	for _, c := range changes {
		s.notify(c)
	}
	s.lists.Notify(nil)
	return nil
}

func (f *feed) Resync() error { return nil }

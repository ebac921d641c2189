package main

import (
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// observer keeps one number for each object of some watches, so that waiting costs the servers nothing.
type observer struct {
	watches []watch.Interface

	mu      sync.Mutex
	changed *sync.Cond
	seen    map[string]sighting // by name
}

type sighting struct {
	namespace string
	value     int64
	// since is when a watch first showed that value.
	since time.Time
}

// follow hands each event after a resource version to a function, in order, until the watch is stopped.
func follow(version string, open cache.WatchFuncWithContext, handle func(watch.Event)) watch.Interface {
	w := got(watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: open}))
	go func() {
		for event := range w.ResultChan() {
			if event.Type == watch.Error {
				must(fmt.Errorf("a watch failed: %v", event.Object))
			}
			handle(event)
		}
	}()
	return w
}

func newObserver() *observer {
	o := &observer{seen: map[string]sighting{}}
	o.changed = sync.NewCond(&o.mu)
	return o
}

func (o *observer) add(version string, open cache.WatchFuncWithContext, value func(runtime.Object) int64) {
	o.watches = append(o.watches, follow(version, open, func(event watch.Event) {
		m, n := event.Object.(metav1.Object), value(event.Object)
		o.mu.Lock()
		if last, known := o.seen[m.GetName()]; !known || last.value != n || last.namespace != m.GetNamespace() {
			o.seen[m.GetName()] = sighting{m.GetNamespace(), n, time.Now()}
		}
		o.mu.Unlock()
		o.changed.Broadcast()
	}))
}

func (o *observer) stop() {
	for _, w := range o.watches {
		w.Stop()
	}
}

// observeGenerations sees the Deployments of some clusters as if they were one.
func observeGenerations(clusters ...*rest.Config) *observer {
	o := newObserver()
	for _, config := range clusters {
		client := got(metadata.NewForConfig(config)).Resource(deployments)
		list := got(client.List(ctx, metav1.ListOptions{Limit: 1}))
		o.add(list.ResourceVersion, client.Watch, func(o runtime.Object) int64 { return o.(metav1.Object).GetGeneration() })
	}
	return o
}

func (s server) observe(resource schema.GroupVersionResource, value func(runtime.Object) int64) *observer {
	o, list := newObserver(), got(s.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}))
	o.add(list.GetResourceVersion(), s.Resource(resource).Watch, value)
	return o
}

func (o *observer) get(name string) sighting {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.seen[name]
}

// await returns once an object's number is at least the given one.
func (o *observer) await(name string, least int64) {
	deadline := time.AfterFunc(patience, func() { must(fmt.Errorf("%s has not reached %d in %s", name, least, patience)) })
	defer deadline.Stop()
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.seen[name].value < least {
		o.changed.Wait()
	}
}

func (o *observer) awaitAll(l load) {
	for i := range l.count {
		o.await(l.nameOf(i), 1)
	}
}

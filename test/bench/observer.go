package main

import (
	"context"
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

// observer keeps one number for each object of a watch, so that waiting costs the servers nothing.
type observer struct {
	stop func()

	mu      sync.Mutex
	changed *sync.Cond
	seen    map[string]sighting // by name
}

type sighting struct {
	namespace string
	value     int64
}

func observe(version string, open cache.WatchFuncWithContext, value func(runtime.Object) int64) *observer {
	w := got(watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: open}))
	o := &observer{stop: w.Stop, seen: map[string]sighting{}}
	o.changed = sync.NewCond(&o.mu)
	go func() {
		for event := range w.ResultChan() {
			m, ok := event.Object.(metav1.Object)
			if !ok {
				must(fmt.Errorf("a watch failed: %v", event.Object))
			}
			o.mu.Lock()
			o.seen[m.GetName()] = sighting{m.GetNamespace(), value(event.Object)}
			o.mu.Unlock()
			o.changed.Broadcast()
		}
	}()
	return o
}

func observeGenerations(config *rest.Config) *observer {
	client := got(metadata.NewForConfig(config)).Resource(deployments)
	list := got(client.List(ctx, metav1.ListOptions{Limit: 1}))
	return observe(list.ResourceVersion, client.Watch, func(o runtime.Object) int64 { return o.(metav1.Object).GetGeneration() })
}

func (s server) observe(resource schema.GroupVersionResource, value func(runtime.Object) int64) *observer {
	list := got(s.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}))
	return observe(list.GetResourceVersion(), func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return s.Resource(resource).Watch(ctx, options)
	}, value)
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

package model

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"
)

// follower hands the judge every change to one kind on one server. A list could skip a change, so it lists again only after the
// driver has taken the server down, when a watch cannot be resumed.
type follower struct {
	resource dynamic.ResourceInterface
	handle   func(watch.EventType, *object)
	known    map[types.UID]*object
}

// follow returns when the first list has been handled.
func (w *world) follow(s *server, k kind, handle func(*server, kind, watch.EventType, *object)) {
	f := &follower{resource: s.client.Resource(k.GroupVersionResource), known: map[types.UID]*object{}, handle: func(change watch.EventType, o *object) {
		w.noteChange(s, k, change, o)
		handle(s, k, change, o)
	}}
	run := s.run()
	version := f.list(run)
	w.background.Go(func() {
		for s.ctx.Err() == nil {
			if err := f.watch(run, version); run.Err() == nil {
				w.judge.trouble(fmt.Errorf("the watch of %s in %s ended: %w", k.Resource, s, err))
				return
			}
			run = s.run()
			version = f.list(run)
		}
	})
}

// list tries until the server answers, and shows the difference as changes. It returns the list's version.
func (f *follower) list(ctx context.Context) string {
	var list *unstructured.UnstructuredList
	if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var err error
		list, err = f.resource.List(ctx, metav1.ListOptions{})
		return err == nil, nil
	}) != nil {
		return ""
	}
	present := map[types.UID]bool{}
	for _, u := range list.Items {
		present[u.GetUID()] = true
	}
	for uid, o := range f.known {
		if !present[uid] {
			f.deliver(watch.Deleted, o.Unstructured)
		}
	}
	for i := range list.Items {
		f.deliver(watch.Modified, &list.Items[i])
	}
	return list.GetResourceVersion()
}

func (f *follower) watch(ctx context.Context, version string) error {
	ctx = klog.NewContext(ctx, klog.Logger{}) // It would log each attempt to reach a server that is down.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: f.resource.Watch})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if u, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
			u.SetManagedFields(nil)
			f.deliver(event.Type, u)
		} else {
			err = fmt.Errorf("%v", event.Object)
		}
	}
	return err
}

func (f *follower) deliver(change watch.EventType, u *unstructured.Unstructured) {
	if f.known[u.GetUID()] = wrap(u); change == watch.Deleted {
		delete(f.known, u.GetUID())
	}
	f.handle(change, wrap(u))
}

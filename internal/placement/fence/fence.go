// Package fence stops the workloads that other clusters are about to take over, when kcp has not heard this agent for
// too long. It needs no workspace: each copy says how long it may run, so an agent that starts without kcp finds them too.
package fence

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Fence is that of one agent. It asks the cluster nothing while kcp takes the heartbeats.
type Fence struct {
	Server  *connect.Server
	Options *config.Options
	Wanted  func() resources.Set
	// Serves reports whether an origin may be that of one of the agent's workspaces, and Awaited whether one has yet to tell its own.
	Serves  func(origin string) bool
	Awaited func() bool

	mu     sync.Mutex
	heard  map[string]time.Time // by origin
	paused map[string]bool
}

// Pause says whether a workspace's SyncTarget is paused. Its copies are not fenced then, and nor do they fail over.
func (f *Fence) Pause(origin string, paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.paused == nil {
		f.paused = map[string]bool{}
	}
	if delete(f.paused, origin); paused {
		f.paused[origin] = true
	}
}

// Heard notes when a heartbeat was sent that kcp took.
func (f *Fence) Heard(origin string, sent time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.heard == nil {
		f.heard = map[string]time.Time{}
	}
	f.heard[origin] = sent
}

func (f *Fence) contact(started time.Time) Contact {
	f.mu.Lock()
	defer f.mu.Unlock()
	for origin := range f.heard {
		if f.paused[origin] {
			f.heard[origin] = time.Now()
		}
	}
	maps.DeleteFunc(f.heard, func(origin string, _ time.Time) bool { return !f.Serves(origin) })
	return Contact{Started: started, Heard: maps.Clone(f.heard), Incomplete: f.Awaited()}
}

// Run works until the context ends.
func (f *Fence) Run(ctx context.Context) {
	const interval = time.Second
	var looked, next time.Time
	for started, ticks := time.Now(), time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		contact, now := f.contact(started), time.Now()
		if !contact.LostBetween(looked, now) && (next.IsZero() || now.Before(next)) {
			continue
		}
		var err error
		if next, err = f.sweep(ctx, contact); err != nil {
			klog.FromContext(ctx).Error(f.Server.Explain(err), "Cannot fence")
			next = now.Add(queue.ServerRetry)
		}
		looked = now
	}
}

// sweep deletes the copies whose time is over, and returns the earliest at which another's may be.
func (f *Fence) sweep(ctx context.Context, contact Contact) (next time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	selector := metav1.ListOptions{LabelSelector: api.LabelFence + "=" + translate.AgentID(*f.Options)}
	for _, r := range f.Wanted().All {
		if !r.Synced || r.Err != nil {
			continue
		}
		for _, namespace := range f.namespaces(contact) {
			list, failure := f.Server.Metadata.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, selector)
			if failure != nil {
				if !apierrors.IsForbidden(failure) { // Else it has no copies of that resource.
					err = errors.Join(err, failure)
				}
				continue
			}
			for _, o := range list.Items {
				after, _ := time.ParseDuration(o.Annotations[api.AnnotationFenceAfter])
				switch deadline, lost := contact.Deadline(o.Labels[api.LabelOrigin], after, time.Now()); {
				case !lost || o.DeletionTimestamp != nil || !f.Serves(o.Labels[api.LabelOrigin]):
				case time.Now().After(deadline):
					err = errors.Join(err, f.stop(ctx, r.GroupVersionResource, o.ObjectMeta))
				case next.IsZero() || deadline.Before(next):
					next = deadline
				}
			}
		}
	}
	return next, err
}

// namespaces returns those in which the agent may list.
func (f *Fence) namespaces(contact Contact) (names []string) {
	if !f.Options.ExistingNamespaces {
		return []string{metav1.NamespaceAll}
	}
	for hash := range contact.Heard {
		for _, name := range f.Options.Namespaces {
			names = append(names, origin.Mapper{Origin: hash, Same: f.Options.NamespaceMapping == config.MappingSame}.Map(name))
		}
	}
	return names
}

func (f *Fence) stop(ctx context.Context, resource schema.GroupVersionResource, o metav1.ObjectMeta) error {
	klog.FromContext(ctx).Info("Fencing a workload, since kcp has not heard this agent", "resource", resource.GroupResource(), "object", klog.KObj(&o))
	err := f.Server.Metadata.Resource(resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &o.UID}, PropagationPolicy: new(metav1.DeletePropagationForeground),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// Resource is a resource that syncs or is mirrored, with its caches. It never changes: a new Resource replaces it.
type Resource struct {
	kinds.Kind
	Name             string
	Served           publisher.Served
	Synced, Mirrored bool
	// Upstream has its originals and mirrors, and Cluster its copies and children.
	Upstream apply.Client
	Cluster  View
}

// GroupKind returns that of its objects.
func (r *Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Served.Group, Kind: r.Served.Kind}
}

// Listed returns nil once both caches have listed a namespace.
func (r *Resource) Listed(namespace string) error {
	return queue.Worst(Listed(r.Upstream, namespace), r.Cluster.Listed(namespace))
}

// ResourceChange is a change to an object of a Resource.
type ResourceChange struct {
	Change
	Resource *Resource
}

// Ref names the object.
func (c ResourceChange) Ref() Ref { return Ref{c.Resource.Name, c.Namespace, c.Latest().Name} }

// Resources are the resources whose watches run in one workspace.
type Resources struct {
	// Upstream and Cluster hear of the changes to the objects of all.
	Upstream, Cluster watch.Listeners[ResourceChange]
	// Published hears the name of each resource that has been published, changed or withdrawn.
	Published watch.Listeners[string]
	// Wanted returns the resources that the settings name, as the cluster serves them now.
	Wanted func() resources.Set

	// lists hears of each attempt to list, and of each change to what runs.
	lists watch.Listeners[error]

	mu      sync.RWMutex
	running map[string]*Resource
	errs    map[string]error // the outcome of the last attempt to publish each
}

// Set replaces the resource of that name by another, or by none, and passes on its changes until the context ends.
func (s *Resources) Set(ctx context.Context, name string, r *Resource) {
	s.mu.Lock()
	if s.running[name] = r; r == nil {
		delete(s.running, name)
	}
	s.mu.Unlock()
	if r != nil {
		r.Upstream.OnChange(ctx, func(c watch.Change) { s.Upstream.Notify(ResourceChange{Change{c, c.Latest().Namespace}, r}) })
		r.Cluster.OnChange(ctx, func(c Change) { s.Cluster.Notify(ResourceChange{c, r}) })
		r.Upstream.OnList(ctx, s.lists.Notify)
		r.Cluster.OnList(ctx, s.lists.Notify)
	}
}

// SetOutcome records the outcome of an attempt to publish a resource.
func (s *Resources) SetOutcome(name string, err error) {
	s.mu.Lock()
	s.errs[name] = err
	s.mu.Unlock()
	s.Published.Notify(name)
	s.lists.Notify(nil)
}

// Get returns a running resource, or nil.
func (s *Resources) Get(name string) *Resource {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.running[name]
}

// All returns the running resources, in no order.
func (s *Resources) All() []*Resource {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.running))
}

// outcome returns the result of the last attempt to publish a resource, or watch.ErrNotListed before the first.
func (s *Resources) outcome(name string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err, tried := s.errs[name]; tried {
		return err
	}
	return watch.ErrNotListed
}

// OfKind returns the resource of a kind, or nil if that is neither synced nor mirrored. It is an error if the
// resource is to run, and does not yet.
func (s *Resources) OfKind(apiVersion, kind string) (*Resource, error) {
	group := schema.FromAPIVersionAndKind(apiVersion, kind).Group
	for _, w := range s.Wanted().All {
		if w.Kind != kind || w.Group != group || w.Err != nil || !w.Synced && !w.Mirrored {
			continue
		}
		if r := s.Get(w.Name); r != nil {
			return r, nil
		}
		return nil, fmt.Errorf("%s: %w", w.Name, watch.ErrNotListed)
	}
	return nil, nil
}

// Started returns nil once each resource runs, or has failed to be published.
func (s *Resources) Started() error {
	for _, w := range s.Wanted().All {
		if err := s.outcome(w.Name); errors.Is(err, watch.ErrNotListed) && (w.Synced || w.Mirrored) {
			return err
		}
	}
	return nil
}

// Unpublished names a synced resource whose objects are out of sight until another attempt to publish it succeeds, if there is one.
func (s *Resources) Unpublished() string {
	for _, w := range s.Wanted().All {
		if w.Synced && w.Err == nil && s.Get(w.Name) == nil {
			return w.Name
		}
	}
	return ""
}

// Where returns the resources that matter to a question about a namespace, once their caches in the cluster have listed it.
// One that is unpublished might matter too.
func (s *Resources) Where(namespace string, matters func(*Resource) bool) ([]*Resource, error) {
	if err := s.Started(); err != nil {
		return nil, err
	} else if name := s.Unpublished(); name != "" {
		return nil, fmt.Errorf("%s: %w", name, watch.ErrNotListed)
	}
	found := slices.DeleteFunc(s.All(), func(r *Resource) bool { return !matters(r) })
	for _, r := range found {
		if err := r.Cluster.Listed(namespace); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Governors returns the upstream objects that bind all in a namespace, such as its quotas, in a steady order. It fails while
// any of them may be out of sight, so that no workload starts without its limits.
func (s *Resources) Governors(namespace string) (refs []Ref, _ error) {
	for _, w := range s.Wanted().All {
		if !w.Synced || w.Err != nil || !kinds.Governs(w.Name) {
			continue
		}
		r := s.Get(w.Name)
		if r == nil {
			return nil, fmt.Errorf("%s: %w", w.Name, s.NotRunning(w.Name))
		}
		if err := Listed(r.Upstream, namespace); err != nil {
			return nil, err
		}
		for _, o := range r.Upstream.In(namespace) {
			refs = append(refs, Ref{w.Name, namespace, o.Name})
		}
	}
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name)) })
	return refs, nil
}

// NotRunning returns the error for a reconcile that must wait for a resource to start.
func (s *Resources) NotRunning(name string) error {
	if err := s.outcome(name); err != nil && !errors.Is(err, watch.ErrNotListed) {
		return queue.Problemf(api.ReasonWaiting, "that resource does not sync (see the SyncTarget's status), so it is %w", watch.ErrNotListed)
	}
	return watch.ErrNotListed
}

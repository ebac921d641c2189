package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Health says whether the caches show all that the two servers have. While they may not, nothing is removed for being absent.
type Health struct {
	resources *Resources
	upstream  Upstream
	notices   *notice.Board

	mu       sync.RWMutex
	required []check
}

// check says whether what is known of a resource is complete.
type check struct {
	resource string
	err      func() error
}

// Check is Require for what is not one cache. Its owner calls Changed, or has its caches followed.
func (h *Health) Check(resource string, err func() error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.required = append(h.required, check{resource, err})
}

// Changed tells the listeners of OnChange that something may have become complete.
func (h *Health) Changed() { h.resources.lists.Notify(nil) }

// Require makes some caches of either server count, besides those of the resources.
func (h *Health) Require(ctx context.Context, caches ...apply.Client) {
	for _, cache := range caches {
		h.Check(cache.Resource.GroupResource().String(), func() error { return h.cacheErr(cache) })
		h.Follow(ctx, cache)
	}
}

// Follow passes a cache's attempts to list on to the listeners of OnChange, and logs those that upstream refuses.
func (h *Health) Follow(ctx context.Context, cache apply.Client) {
	cache.OnList(ctx, h.resources.lists.Notify)
	if cache.Server == h.upstream.Server {
		cache.OnList(ctx, h.LogListFailure)
	}
}

// LogListFailure is a listener for the lists of upstream's caches.
func (h *Health) LogListFailure(err error) {
	// The first lists of a new CRD get 429, and those of a deleted one 404 until it has been published again.
	if err != nil && !apierrors.IsTooManyRequests(err) && !apierrors.IsNotFound(err) {
		h.notices.Post(h.upstream.Server.Explain(err))
	}
}

// OnChange calls a listener after each attempt to list, with its outcome, and after each attempt to publish a resource.
func (h *Health) OnChange(ctx context.Context, listener func(error)) {
	h.resources.lists.Add(ctx, listener)
}

// Err returns the first of the Faults, or nil.
func (h *Health) Err() error { return cmp.Or(h.Faults()...) }

// Faults returns the reason for each cache that may be incomplete, with the name of its resource. Those that have failed come
// before those that are only starting.
func (h *Health) Faults() []error {
	var failing, starting []error
	add := func(resource string, err error) {
		if errors.Is(err, watch.ErrNotListed) {
			starting = append(starting, fmt.Errorf("%s: %w", resource, err))
		} else if err != nil {
			failing = append(failing, fmt.Errorf("%s: %w", resource, err))
		}
	}
	h.mu.RLock()
	required := h.required
	h.mu.RUnlock()
	for _, c := range required {
		add(c.resource, c.err())
	}
	names := []string{kinds.ConfigMaps, kinds.Secrets}
	for _, wanted := range h.resources.Wanted().All {
		if wanted.Err == nil {
			names = append(names, wanted.Name)
		}
	}
	for _, name := range names {
		add(name, h.Of(name))
	}
	return append(failing, starting...)
}

// Of returns the fault of one resource.
func (h *Health) Of(name string) error {
	r, err := h.resources.Get(name), h.resources.outcome(name)
	if err != nil || r == nil {
		return err
	}
	return cmp.Or(h.cacheErr(r.Upstream), h.cacheErr(r.Cluster.Client))
}

// cacheErr excuses a namespace that is missing upstream. An agent with narrow rights has none in it, and needs none.
func (h *Health) cacheErr(cache apply.Client) error {
	return cache.Server.Explain(cache.Err(func(namespace string) bool {
		ns := h.upstream.Namespaces.Get("", namespace)
		return cache.Server == h.upstream.Server && (ns == nil || ns.Deleting)
	}))
}

package workspace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// Health says whether the caches show all that the two servers have.
type Health struct {
	resources  *Resources
	namespaces watch.Store // upstream's
	// Upstream and Cluster are the caches that count besides those of the resources. They are set before any use.
	Upstream, Cluster []apply.Client
}

// Err returns the first fault, and names its resource.
func (h *Health) Err() error {
	return h.first(func(resources.Resource) bool { return false })
}

// Fault is Err without the resources that are Denied, each of which costs only itself.
func (h *Health) Fault() error {
	return h.first(func(r resources.Resource) bool { return h.Denied(r.Name) != nil })
}

// Hidden is Err without the resources that are Denied and have no copy. If it is nil, each copy's original can be seen.
func (h *Health) Hidden() error {
	return h.first(func(r resources.Resource) bool { return h.Denied(r.Name) != nil && (!r.Synced || h.noCopies(r.Name)) })
}

// Denied returns the refusal to let the agent publish a resource, or list it upstream, or nil.
func (h *Health) Denied(name string) error {
	err := h.resources.outcome(name)
	if r := h.resources.Get(name); err == nil && r != nil {
		err = h.cacheErr(r.Upstream, true)
	}
	if !connect.Unpermitted(err) || kinds.AlwaysSynced(name) {
		return nil
	}
	return err
}

func (h *Health) noCopies(name string) bool {
	r := h.resources.Get(name)
	return r != nil && h.cacheErr(r.Cluster.Client, false) == nil && !slices.ContainsFunc(r.Cluster.All(), r.Cluster.Applied)
}

func (h *Health) first(excused func(resources.Resource) bool) error {
	for i, cache := range slices.Concat(h.Upstream, h.Cluster) {
		if err := h.cacheErr(cache, i < len(h.Upstream)); err != nil {
			return fmt.Errorf("%s: %w", cache.Resource.GroupResource(), err)
		}
	}
	names := []string{kinds.ConfigMaps, kinds.Secrets}
	for _, w := range h.resources.wanted().All {
		if w.Err == nil && !excused(w) {
			names = append(names, w.Name)
		}
	}
	for _, name := range names {
		if err := h.Of(name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// Of returns the fault of one resource.
func (h *Health) Of(name string) error {
	r, err := h.resources.Get(name), h.resources.outcome(name)
	if err != nil || r == nil {
		return err
	}
	return cmp.Or(h.cacheErr(r.Upstream, true), h.cacheErr(r.Cluster.Client, false))
}

// cacheErr excuses a namespace that is missing upstream. An agent with narrow rights has none in it, and needs none.
func (h *Health) cacheErr(cache apply.Client, upstream bool) error {
	return cache.Server.Explain(cache.Err(func(namespace string) bool {
		ns := h.namespaces.Get("", namespace)
		return upstream && (ns == nil || ns.Deleting)
	}))
}

// Package resources turns the names in the agent's settings into resources. The agent and every command ask here.
package resources

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Events are relayed, not mirrored, and every workspace serves them.
var Events = schema.GroupResource{Resource: "events"}

// whereServed are the defaults that an older cluster does not serve. There they are treated as if the settings did not name them.
var whereServed = []string{kinds.ResourceClaimTemplates}

// Lookup finds a resource by any of its names, as Catalog.Resolve does.
type Lookup func(name string) (catalog.API, error)

// Resource is one that the settings name. Each is served upstream, whatever else is done with it.
type Resource struct {
	// Name is the group resource, or the operator's spelling if there is an Err.
	Name string
	catalog.API
	Settings []config.Kind
	// Synced, Mirrored, Shown and Served say which settings name it.
	Synced, Mirrored, Shown, Served bool
	// Err says why the name leads to no resource that the agent can use.
	Err error
}

// Set is all that the settings name.
type Set struct {
	// All has each resource once, in the order of first mention. Events are in it only if they sync.
	All []Resource
	// These are the names that were found, each list in the order of its setting.
	Synced, Mirrored, Shown, Served []schema.GroupResource
	// NodesInUse says that a workspace sees the Nodes that run its Pods, as it does where Nodes are served and not Shown.
	NodesInUse bool
}

// Resolve looks up every name. One that is wrong does not affect the others.
func Resolve(lookup Lookup, options config.Options) Set {
	var s Set
	for _, name := range options.Resources {
		s.add(lookup, &s.Synced, Resource{Name: name, Synced: true})
	}
	for _, kind := range options.Kinds {
		s.add(lookup, &s.Synced, Resource{Name: kind.Resource, Synced: true, Settings: []config.Kind{kind}})
	}
	for _, name := range options.Mirror {
		s.add(lookup, &s.Mirrored, Resource{Name: name, Mirrored: true})
	}
	for _, name := range options.ServeOnly {
		s.add(lookup, &s.Served, Resource{Name: name, Served: true})
	}
	for _, name := range options.Show {
		if len(options.Namespaces) == 0 { // Else the agent has no right to anything in the whole workspace.
			s.add(lookup, &s.Shown, Resource{Name: name, Shown: true})
		}
	}
	nodes, _ := s.Get(kinds.Nodes)
	s.NodesInUse = nodes.Served && !nodes.Shown && nodes.Err == nil && len(options.Namespaces) == 0
	return s
}

func (s *Set) add(lookup Lookup, list *[]schema.GroupResource, use Resource) {
	use.API, use.Err = lookup(use.Name)
	if errors.Is(use.Err, catalog.ErrUnknown) && slices.Contains(whereServed, use.Name) {
		return
	}
	if use.Err == nil && !use.Namespaced && (use.Synced || use.Mirrored) {
		use.Err = fmt.Errorf("resource %s is cluster-scoped, and only namespaced resources sync: take it off the list", use.Name)
	} else if use.Err == nil && use.Namespaced && use.Shown {
		use.Err = fmt.Errorf("resource %s is namespaced, and --show is for cluster-scoped ones: take it off the list", use.Name)
	}
	if use.Err == nil {
		use.Name = use.GroupResource().String()
		if !slices.Contains(*list, use.GroupResource()) {
			*list = append(*list, use.GroupResource())
		}
		if use.GroupResource() == Events && !use.Synced {
			return
		}
	}
	i := slices.IndexFunc(s.All, func(r Resource) bool { return r.Name == use.Name })
	if i < 0 {
		s.All = append(s.All, use)
		return
	}
	r := &s.All[i]
	if len(use.Versions) > 0 && use.Version != use.Versions[0] {
		r.API = use.API // A name that asks for a version wins over one that takes the preferred one.
	}
	r.Settings, r.Synced, r.Mirrored = append(r.Settings, use.Settings...), r.Synced || use.Synced, r.Mirrored || use.Mirrored
	r.Shown, r.Served = r.Shown || use.Shown, r.Served || use.Served
}

// Get returns the resource of that Name.
func (s Set) Get(name string) (Resource, bool) {
	for _, r := range s.All {
		if r.Name == name {
			return r, true
		}
	}
	return Resource{}, false
}

// RelaysEvents reports whether the cluster's Events are to show upstream.
func (s Set) RelaysEvents() bool { return slices.Contains(s.Mirrored, Events) }

// Err joins the errors of all names.
func (s Set) Err() error {
	var errs []error
	for _, r := range s.All {
		errs = append(errs, r.Err)
	}
	return errors.Join(errs...)
}

package syncer

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// resource is one resource that a session syncs. When anything about it changes, a new one takes its place.
type resource struct {
	kinds.Kind
	name              string
	served            publish.Served
	synced, mirrored  bool
	originals, copies side
	stop              context.CancelFunc
}

func (s *session) resource(name string) *resource {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.resources[name]
}

func (s *session) allResources() []*resource {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.resources))
}

// startDependencies starts the two resources that every workspace serves, and that always sync.
func (s *session) startDependencies() {
	for kindName, gvr := range map[string]schema.GroupVersionResource{"ConfigMap": configMaps, "Secret": secrets} {
		kind, _ := kinds.For(gvr.GroupResource(), nil) // Only settings can be wrong.
		s.startResource(kind, publish.Served{GroupVersionResource: gvr, Kind: kindName}, wanted{synced: true})
	}
}

// reconcileAPI makes upstream serve a resource, and starts, replaces or stops its watches.
func (s *session) reconcileAPI(ctx context.Context, name string) error {
	err := s.publish(ctx, name)
	s.mu.Lock()
	s.apiErrors[name] = err
	s.mu.Unlock()
	s.report.ring()
	return err
}

func (s *session) publish(ctx context.Context, name string) error {
	running := s.resource(name)
	if running != nil && running.Role == kinds.Dependency {
		return nil
	}
	w, asked := s.cluster.apis.all()[name]
	if !asked || w.err != nil {
		s.replaceResource(name, nil)
		return nil
	}
	served, err := s.publisher.Ensure(ctx, w.api)
	if err != nil {
		return s.server.Explain(err)
	}
	if !w.synced && !w.mirrored || running != nil && reflect.DeepEqual(running.served, served) {
		return nil
	}
	kind, err := kinds.For(served.GroupResource(), w.settings, served.PathAnnotations...)
	if err == nil {
		s.startResource(kind, served, w)
	}
	return err
}

func (s *session) startResource(kind kinds.Kind, served publish.Served, w wanted) {
	ctx, stop := context.WithCancel(s.ctx)
	r := &resource{Kind: kind, name: served.GroupResource().String(), served: served, synced: w.synced, mirrored: w.mirrored, stop: stop}
	cfg := watch.Config{
		Scopes:       s.upstreamScopes(),
		Trim:         func(o *watch.Object) *watch.Object { return s.trim(r, o) },
		MetadataOnly: kind.Role == kinds.Dependency,
		Changed:      func(before, after *watch.Object) { s.originalChanged(r, before, after) },
		Listed:       func(err error) { s.upstreamListed(r.name, err) },
	}
	r.originals = newSide(s.server, served.GroupVersionResource, cfg)
	r.copies = s.cluster.watch(ctx, s, served.GroupVersionResource)
	s.replaceResource(r.name, r)
	r.originals.Start(ctx)
}

func (s *session) replaceResource(name string, r *resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.resources[name]; old != nil {
		old.stop()
	}
	if s.resources[name] = r; r == nil {
		delete(s.resources, name)
	}
}

// trim keeps the content of the originals that concern this cluster. Others are read if they come to.
func (s *session) trim(r *resource, o *watch.Object) *watch.Object {
	if o.Target != nil && *o.Target != "" && o.Mentions("claimName") {
		for _, ref := range translate.References(r.Kind, o.Decode()) {
			if ref.Resource == kinds.Claims {
				o.Claims = append(o.Claims, ref.Name)
			}
		}
	}
	if s.placed(o) || s.holds(o) {
		return o
	}
	return o.Metadata()
}

// placed reports whether an object's label, or else its Namespace's, names this cluster.
func (s *session) placed(o *watch.Object) bool {
	if o.Target != nil {
		return *o.Target == s.Target
	}
	return targetOf(s.upstream.namespaces.Get("", o.Namespace)) == s.Target
}

func (s *session) holds(o *watch.Object) bool {
	return slices.Contains(o.Finalizers, api.Finalizer(s.Target))
}

// complete reports whether every resource that could have copies has been listed on both sides, so that
// what is in no cache does not exist in that namespace. A resource that cannot be published is left out.
func (s *session) complete(namespace string) bool {
	for name := range s.cluster.apis.all() {
		s.mu.RLock()
		_, tried := s.apiErrors[name]
		s.mu.RUnlock()
		if !tried {
			return false
		}
	}
	return !slices.ContainsFunc(s.allResources(), func(r *resource) bool {
		return !r.originals.Filled(namespace) || !r.copies.Filled(s.Map(namespace))
	})
}

package dns

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/names"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Services are those of the name servers in one namespace. The agent and the shared name server both go by them.
type Services struct {
	watch.Store
	// Changes hears of each Backend for which one has come, changed or gone.
	Changes watch.Listeners[names.Backend]

	mu       sync.RWMutex
	byOrigin map[string]names.Service
	origins  map[names.Backend][]string
}

// NewServices returns a cache that Start fills.
func NewServices(ctx context.Context, server *connect.Server, namespace string) *Services {
	s := &Services{byOrigin: map[string]names.Service{}, origins: map[names.Backend][]string{}}
	s.Store = workspace.NewClient(server, corev1.SchemeGroupVersion.WithResource(kinds.Services),
		watch.Config{Selector: api.LabelDNS, Scopes: []watch.Scope{{Namespace: namespace}}}).Store
	s.OnChange(ctx, s.changed)
	return s
}

func serviceOf(o *watch.Object) names.Service {
	var service corev1.Service
	if o == nil || o.Into(&service) != nil {
		return names.Service{}
	}
	return names.ServiceOf(&service)
}

func (s *Services) changed(c watch.Change) {
	before, after := serviceOf(c.Before), serviceOf(c.After)
	s.mu.Lock()
	delete(s.byOrigin, before.Origin)
	s.origins[before.Backend] = slices.DeleteFunc(s.origins[before.Backend], func(origin string) bool { return origin == before.Origin })
	if len(s.origins[before.Backend]) == 0 {
		delete(s.origins, before.Backend)
	}
	if after.Origin != "" {
		s.byOrigin[after.Origin], s.origins[after.Backend] = after, append(s.origins[after.Backend], after.Origin)
	}
	s.mu.Unlock()
	for _, backend := range slices.Compact([]names.Backend{before.Backend, after.Backend}) {
		if backend != (names.Backend{}) {
			s.Changes.Notify(backend)
		}
	}
}

// Of returns an origin's. It has no Origin if there is none.
func (s *Services) Of(origin string) names.Service {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byOrigin[origin]
}

// Owner returns the one for which a Backend answers. It has no Origin if there is none.
func (s *Services) Owner(backend names.Backend) (owner names.Service) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, origin := range s.origins[backend] {
		if service := s.byOrigin[origin]; owner.Origin == "" || service.Precedes(owner) {
			owner = service
		}
	}
	return owner
}

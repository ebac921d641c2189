package dns

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Services is a cache of the DNS Services in the agent's namespace. The agent writes them, and the name server reads them.
type Services struct {
	apply.Client
	namespace string

	// decoded has each Service by its name, so that a look at all of them does not decode all of them.
	mu      sync.Mutex
	decoded map[string]decodedService
}

type decodedService struct {
	Service
	from *watch.Object
}

// NewServices returns a cache that Start fills.
func NewServices(ctx context.Context, server *connect.Server, namespace string) *Services {
	config := watch.Config{Selector: api.LabelDNS, Scopes: []watch.Scope{{Namespace: namespace}}}
	s := &Services{Client: workspace.NewClient(server, workspace.Services, config), namespace: namespace, decoded: map[string]decodedService{}}
	s.OnChange(ctx, func(change watch.Change) {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.decoded, change.Latest().Name)
	})
	return s
}

// OnClaim calls a listener with each Backend that a Service has begun or ceased to claim, or whose Service has changed.
func (s *Services) OnClaim(ctx context.Context, listener func(Backend)) {
	s.OnChange(ctx, func(change watch.Change) {
		for _, backend := range slices.Concat(decodeService(change.Before).claims(), decodeService(change.After).claims()) {
			listener(backend)
		}
	})
}

// Owner returns the Service for which a Backend answers, or the zero Service.
func (s *Services) Owner(backend Backend) (owner Service) {
	for _, o := range s.All() {
		if service := s.decode(o); slices.Contains(service.claims(), backend) && (owner.Origin == "" || service.precedes(owner)) {
			owner = service
		}
	}
	return owner
}

// takenFrom reports whether a Backend answers for another workspace than that of the origin.
func (s *Services) takenFrom(origin string, backend Backend) bool {
	owner := s.Owner(backend)
	return owner.Origin != "" && owner.Origin != origin
}

// freePort returns a port of those Pods that no Service claims and that is not the reserved one, or zero.
func (s *Services) freePort(pods, origin string, reserved int) int {
	taken := map[int]bool{reserved: true}
	for _, o := range s.All() {
		for _, claim := range s.decode(o).claims() {
			if claim.Pods == pods {
				taken[claim.Port] = true
			}
		}
	}
	return FreePort(origin, taken)
}

// of returns a workspace's Service, and the cached object from which it was read.
func (s *Services) of(origin string) (Service, *watch.Object) {
	o := s.Get(s.namespace, api.DNSName(origin))
	if o == nil {
		return Service{}, nil
	}
	return s.decode(o), o
}

func (s *Services) decode(o *watch.Object) Service {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decoded[o.Name].from != o {
		s.decoded[o.Name] = decodedService{decodeService(o), o}
	}
	return s.decoded[o.Name].Service
}

func decodeService(o *watch.Object) Service {
	var service corev1.Service
	if o == nil || o.Into(&service) != nil {
		return Service{}
	}
	return serviceOf(&service)
}

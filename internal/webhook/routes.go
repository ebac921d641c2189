package webhook

import (
	"crypto/x509"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// destination is a route, and how to know the Pod at its end.
type destination struct {
	webhook.Route
	ca       string
	converts bool
}

// route is a registered destination. It has its connections from its first call on.
type route struct {
	destination
	transport *http.Transport
	// withdrawn says that its owner no longer has it.
	withdrawn bool
}

// afterglow is how long a withdrawn route is still served. kcp calls it until it has seen the twin change.
const afterglow = 10 * time.Second

// Routes are the only ones that the agent serves. The zero value has none.
type Routes struct {
	// Changes hears of each configuration or CRD whose routes have changed.
	Changes watch.Listeners[workspace.Ref]

	mu      sync.Mutex
	byOwner map[workspace.Ref]map[string]destination
	byTail  map[string]*route
}

// set replaces an owner's destinations, which go by the tails of their addresses.
func (r *Routes) set(owner workspace.Ref, next map[string]destination) {
	r.mu.Lock()
	if r.byOwner == nil {
		r.byOwner, r.byTail = map[workspace.Ref]map[string]destination{}, map[string]*route{}
	}
	before := r.byOwner[owner]
	for tail, d := range before {
		if old := r.byTail[tail]; next[tail] != d {
			old.withdrawn = true
			time.AfterFunc(afterglow, func() { r.forget(tail, old) })
		}
	}
	for tail, d := range next {
		if before[tail] != d {
			r.byTail[tail] = &route{destination: d}
		}
	}
	if r.byOwner[owner] = next; len(next) == 0 {
		delete(r.byOwner, owner)
	}
	r.mu.Unlock()
	if !maps.Equal(before, next) {
		r.Changes.Notify(owner)
	}
}

func (r *Routes) forget(tail string, old *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byTail[tail] == old {
		delete(r.byTail, tail)
	}
	if old.transport != nil {
		old.transport.CloseIdleConnections()
	}
}

// find returns nil for an address that is not registered.
func (r *Routes) find(tail string, connect func(destination) *http.Transport) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := r.byTail[tail]
	if found != nil && found.transport == nil {
		found.transport = connect(found.destination)
	}
	return found
}

// Count returns how many are not withdrawn.
func (r *Routes) Count() (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, destinations := range r.byOwner {
		count += len(destinations)
	}
	return count
}

func (r *Routes) converts() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, found := range r.byTail {
		if found.converts && !found.withdrawn {
			return true
		}
	}
	return false
}

// roots returns what a destination's Pod is verified against. Knative's library stops renewing the CA of a CRD that is
// redirected, and so a conversion also trusts those of the admission hooks on its Service.
func (r *Routes) roots(d destination) *x509.CertPool {
	r.mu.Lock()
	defer r.mu.Unlock()
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(d.ca))
	for _, other := range r.byTail {
		if d.converts && !other.converts && other.Service == d.Service {
			pool.AppendCertsFromPEM([]byte(other.ca))
		}
	}
	return pool
}

package dns

import (
	"reflect"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// observer reads one workspace's facts from the caches. It writes to no server.
type observer struct {
	cluster    *Cluster
	translator *translate.Translator
	// changes hears of each change to what the workspace's copies are to get.
	changes watch.Listeners[translate.DNS]

	mu sync.Mutex
	// remembered is the Service as it was last seen with an address.
	remembered Service
	// awaitedSince is when the Service began to be awaited, or zero.
	awaitedSince time.Time
	announced    *translate.DNS
}

// observe returns the facts that need no look at other workspaces' Services, nor at NetworkPolicies. It tells the listeners if they
// change what the copies get. Whoever sees a change first does so, and therefore no copy is left with what has been superseded.
func (o *observer) observe() (facts, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.cluster.listed(); err != nil {
		return facts{}, err
	}
	f := facts{shared: api.SharedDNS(o.translator.Target)}
	f.service, _ = o.cluster.services.of(o.translator.Origin)
	f.pods, f.coreDNS = o.cluster.readinessOf(f.shared), o.cluster.readinessOf(o.translator.Origin)
	if f.service.Origin != "" || f.pods == noPods {
		o.remembered, o.awaitedSince = f.service, time.Time{}
	} else if o.remembered.Address != "" {
		f.service, f.deleted = o.remembered, true
	}
	if !o.awaitedSince.IsZero() {
		f.waited = time.Since(o.awaitedSince)
	}
	before := o.announced
	o.announced = new(f.settings(o.translator.DNS))
	if before != nil && !reflect.DeepEqual(before, o.announced) {
		o.changes.Notify(*o.announced)
	}
	return f, nil
}

// beginWait starts the time for which new workloads wait, unless that has begun.
func (o *observer) beginWait() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.awaitedSince.IsZero() {
		o.awaitedSince = time.Now()
	}
}

// forgetAddress gives up on restoring a deleted Service.
func (o *observer) forgetAddress() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.remembered = Service{}
}

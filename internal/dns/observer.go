package dns

import (
	"reflect"
	"sync"
	"sync/atomic"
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
	// current is the translator with those settings. It is nil until the first look.
	current atomic.Pointer[translate.Translator]
	// former returns the address that the copies have, for a Service that was deleted while the agent was away.
	former func() (string, error)

	mu sync.Mutex
	// remembered is the Service as it was last seen with an address.
	remembered Service
	// recalled says that the Service has been seen, or that the copies have been asked for its address.
	recalled bool
	// hostsImage is the last that a ready Pod of the name server has named.
	hostsImage string
	// awaitedSince is when the Service began to be awaited, or zero.
	awaitedSince time.Time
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
	if f.pods == ready {
		o.hostsImage = o.cluster.hostsImageOf(f.shared)
	}
	f.hostsImage = o.hostsImage
	if err := o.recall(f); err != nil {
		return facts{}, err
	}
	if f.service.Origin != "" || f.pods == noPods {
		o.remembered, o.awaitedSince = f.service, time.Time{}
	} else if o.remembered.Address != "" {
		f.service, f.deleted = o.remembered, true
	}
	if !o.awaitedSince.IsZero() {
		f.waited = time.Since(o.awaitedSince)
	}
	o.announce(f.settings(o.translator.DNS))
	return f, nil
}

// recall remembers a Service that is missing at the first look, if the copies show its address.
func (o *observer) recall(f facts) error {
	if !o.recalled && f.service.Origin == "" && f.pods != noPods {
		address, err := o.former()
		if err != nil {
			return err
		}
		origin := o.translator.Origin
		o.remembered = Service{Origin: origin, Address: address, Backend: Backend{Pods: f.shared, Port: o.cluster.services.freePort(f.shared, origin, 0)}}
	}
	o.recalled = true
	return nil
}

func (o *observer) announce(settings translate.DNS) {
	next := *o.translator
	next.DNS = settings
	before := o.current.Swap(&next)
	if before == nil {
		return
	}
	settings.HostsImage = before.DNS.HostsImage // A copy keeps the image that it has.
	if !reflect.DeepEqual(before.DNS, settings) {
		o.changes.Notify(next.DNS)
	}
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

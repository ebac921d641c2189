package syncer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// The resources that the loop uses whatever it syncs.
var (
	namespaces      = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)
	serviceAccounts = corev1.SchemeGroupVersion.WithResource(kinds.ServiceAccounts)
	configMaps      = corev1.SchemeGroupVersion.WithResource(kinds.ConfigMaps)
	secrets         = corev1.SchemeGroupVersion.WithResource(kinds.Secrets)
	claims          = corev1.SchemeGroupVersion.WithResource(kinds.Claims)
	pods            = corev1.SchemeGroupVersion.WithResource("pods")
	events          = corev1.SchemeGroupVersion.WithResource("events")
	autoscalers     = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
	crds            = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	logicalClusters = schema.GroupVersionResource{Group: "core.kcp.io", Version: "v1alpha1", Resource: "logicalclusters"}
	apiBindings     = schema.GroupVersionResource{Group: "apis.kcp.io", Version: "v1alpha1", Resource: "apibindings"}
)

// wanted is a resource that the options ask for, as the cluster serves it.
type wanted struct {
	api      catalog.API
	settings []Kind
	// A resource that is neither synced nor mirrored is only served.
	synced, mirrored bool
	err              error // why the name leads to no resource
}

// apis follows the cluster's resources as they come, change and go.
type apis struct {
	cluster *cluster
	stale   bell

	mu         sync.Mutex
	served     *catalog.Catalog
	wanted     map[string]wanted // by group resource, or as the operator spelled it if that is unknown
	kubernetes string            // the cluster's version
	changed    map[string]bool   // CRDs, since the last look
}

func newAPIs(c *cluster) *apis {
	return &apis{cluster: c, stale: newBell(), changed: map[string]bool{}}
}

func (a *apis) all() map[string]wanted {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.wanted
}

// relaysEvents reports whether --mirror names Events.
func (a *apis) relaysEvents() bool {
	return slices.ContainsFunc(a.cluster.options.Mirror, func(name string) bool {
		found, err := a.catalog().Resolve(name)
		return err == nil && found.GroupResource() == events.GroupResource()
	})
}

func (a *apis) catalog() *catalog.Catalog {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.served
}

func (a *apis) version() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.kubernetes
}

func (a *apis) follow(ctx context.Context) {
	c := a.cluster
	newSide(c.server, crds, watch.Config{
		MetadataOnly: true,
		Scopes:       a.crdScopes(c.options.ExistingNamespaces, false),
		Changed: func(before, after *watch.Object) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.changed[latest(before, after).Name] = true
			a.stale.ring()
		},
		Listed: func(err error) {
			if err != nil {
				c.notices.Post(c.server.Explain(err))
				return
			}
			c.notices.Clear()
			a.stale.ring() // The cluster may have been upgraded meanwhile.
		},
	}).Start(ctx)

	for pause := a.pause(nil); a.stale.wait(ctx, pause); {
		// CRDs come in batches, and discovery shows each a moment later than the watch.
		sleep(ctx, time.Second)
		err := a.lookUp(ctx)
		if err != nil && ctx.Err() == nil {
			c.notices.Post(c.server.Explain(err))
		}
		pause = a.pause(err)
	}
}

// pause is the time to the next look. No watch announces an aggregated API, or the end of a failure.
func (a *apis) pause(err error) time.Duration {
	switch {
	case err != nil:
		return longestRetry
	case slices.ContainsFunc(slices.Collect(maps.Values(a.all())), func(w wanted) bool { return w.err != nil }):
		return 30 * time.Second
	}
	return 24 * time.Hour
}

// lookUp resolves the names in the options, and tells the sessions of each resource that has changed.
func (a *apis) lookUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c := a.cluster
	served, err := catalog.Discover(ctx, c.server.Config, c.server.HTTP)
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.server.Config, c.server.HTTP)
	if err != nil {
		return err
	}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	now := resolve(served, c.options)
	keepUnavailable(now, a.all())

	a.mu.Lock()
	before, changed, upgraded := a.wanted, a.changed, a.kubernetes != info.GitVersion
	a.served, a.wanted, a.changed, a.kubernetes = served, now, map[string]bool{}, info.GitVersion
	a.mu.Unlock()

	var names []string
	for name, w := range now {
		if w.err != nil && before[name].err == nil {
			c.notices.Post(w.err)
		}
		if upgraded || changed[catalog.CRDName(w.api.GroupResource())] || !reflect.DeepEqual(w, before[name]) {
			names = append(names, name)
		}
	}
	for name := range before {
		if _, still := now[name]; !still {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		c.source.Invalidate()
	}
	for _, s := range c.allSessions() {
		for _, name := range names {
			s.queue.Add(apiKey(name))
		}
	}
	return nil
}

func resolve(served *catalog.Catalog, options Options) map[string]wanted {
	all := map[string]wanted{}
	add := func(name string, use wanted) {
		found, err := served.Resolve(name)
		if err == nil && found.GroupResource() == events.GroupResource() && !use.synced {
			return // Every workspace serves them, and they are relayed, not mirrored.
		}
		if err == nil && !found.Namespaced && (use.synced || use.mirrored) {
			err = fmt.Errorf("resource %s is cluster-scoped, and only namespaced resources sync: take it off the list", name)
		}
		if err != nil {
			all[name] = wanted{err: err}
			return
		}
		name = found.GroupResource().String()
		w, known := all[name]
		if !known || found.Version != found.Versions[0] {
			w.api = found
		}
		w.settings, w.synced, w.mirrored = append(w.settings, use.settings...), w.synced || use.synced, w.mirrored || use.mirrored
		all[name] = w
	}
	for _, name := range options.Resources {
		add(name, wanted{synced: true})
	}
	for _, kind := range options.Kinds {
		add(kind.Resource, wanted{synced: true, settings: []Kind{kind}})
	}
	for _, name := range options.Mirror {
		add(name, wanted{mirrored: true})
	}
	for _, name := range options.ServeOnly {
		add(name, wanted{})
	}
	return all
}

// keepUnavailable carries resources over while a group that they may belong to does not answer.
func keepUnavailable(now, before map[string]wanted) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(now)), func(w wanted) bool { return errors.Is(w.err, catalog.ErrUnavailable) }) {
		return
	}
	for name, w := range before {
		if current, found := now[name]; w.err == nil && (!found || errors.Is(current.err, catalog.ErrUnavailable)) {
			now[name] = w
		}
	}
}

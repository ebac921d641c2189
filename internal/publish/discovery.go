package publish

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Served is what the cluster served at one moment.
type Served struct {
	Catalog *catalog.Catalog
	Wanted  resources.Set
	// Version is the cluster's version of Kubernetes.
	Version string
}

// Discovery follows the cluster's resources as they come, change and go.
type Discovery struct {
	// changes hears the name of each wanted resource that has come, changed or gone.
	changes watch.Listeners[string]
	source  *publisher.Source
	server  *connect.Server
	options *config.Options
	notices *notice.Board
	queue   *queue.Queue[struct{}, struct{}]
	served  atomic.Pointer[Served]
	// changedCRDs has the names of the CRDs that have changed since the last look.
	changedCRDs sync.Map
}

// NewDiscovery returns a Discovery that knows nothing until Look is called.
func NewDiscovery(server *connect.Server, options *config.Options, notices *notice.Board) *Discovery {
	d := &Discovery{server: server, options: options, notices: notices, source: publisher.NewSource(server.REST)}
	d.served.Store(&Served{})
	d.queue = queue.New(queue.Config[struct{}, struct{}]{Reconcile: d.reconcile, LongestRetry: queue.ServerRetry, Report: func(_ struct{}, result queue.Result) {
		if result.Err != nil {
			notices.Post(server.Explain(result.Err))
		}
	}})
	return d
}

// Served returns the result of the last look.
func (d *Discovery) Served() *Served { return d.served.Load() }

// Wanted returns the resources that the settings name, as of the last look.
func (d *Discovery) Wanted() resources.Set { return d.Served().Wanted }

// Source reads the definitions of the cluster's resources.
func (d *Discovery) Source() *publisher.Source { return d.source }

// OnChange calls a function with the name of each wanted resource that has come, changed or gone.
func (d *Discovery) OnChange(ctx context.Context, changed func(name string)) {
	d.changes.Add(ctx, changed)
}

// Trigger asks for another look in a second, because CRDs come in batches and discovery shows each a moment later than the watch.
func (d *Discovery) Trigger() { d.queue.AddAfter(struct{}{}, time.Second) }

// Run looks again after each change to a CRD, until the context ends.
func (d *Discovery) Run(ctx context.Context) {
	crds := workspace.NewClient(d.server, workspace.CRDs, watch.Config{MetadataOnly: true, Scopes: workspace.CRDScopes(d.Wanted(), d.options.ExistingNamespaces, false)})
	crds.OnChange(ctx, func(c watch.Change) {
		d.changedCRDs.Store(c.Latest().Name, true)
		d.Trigger()
	})
	crds.OnList(ctx, func(err error) {
		if err != nil {
			d.notices.Post(d.server.Explain(err))
			return
		}
		d.notices.Clear()
		d.Trigger() // The cluster may have been upgraded meanwhile.
	})
	crds.Start(ctx)
	d.Trigger()
	d.queue.Run(ctx)
}

func (d *Discovery) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	err := d.Look(ctx)
	turn.After(24 * time.Hour)
	if d.Wanted().Err() != nil {
		turn.After(30 * time.Second) // No watch announces an aggregated API.
	}
	return err
}

// Look reads the cluster's discovery, and resolves the names in the settings by it.
func (d *Discovery) Look(ctx context.Context) error {
	found, err := catalog.Discover(ctx, d.server.Config, d.server.HTTP)
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(d.server.Config, d.server.HTTP)
	if err != nil {
		return err
	}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	before := d.Served()
	now := &Served{Catalog: found, Version: info.GitVersion, Wanted: resources.Resolve(func(name string) (catalog.API, error) {
		a, err := found.Resolve(name)
		// A resource is carried over while a group that it may belong to does not answer.
		if errors.Is(err, catalog.ErrUnavailable) {
			for _, r := range before.Wanted.All {
				if _, unknown := new(catalog.Catalog).With(r.API).Resolve(name); unknown == nil && r.Err == nil {
					return r.API, nil
				}
			}
		}
		return a, err
	}, *d.options)}
	d.served.Store(now)
	d.announce(before, now)
	return nil
}

func (d *Discovery) announce(before, now *Served) {
	var names []string
	for _, r := range now.Wanted.All {
		old, _ := before.Wanted.Get(r.Name)
		if r.Err != nil && old.Err == nil {
			d.notices.Post(r.Err)
		}
		if _, changed := d.changedCRDs.LoadAndDelete(catalog.CRDName(r.GroupResource())); changed || now.Version != before.Version || !reflect.DeepEqual(r, old) {
			names = append(names, r.Name)
		}
	}
	for _, r := range before.Wanted.All {
		if _, still := now.Wanted.Get(r.Name); !still {
			names = append(names, r.Name)
		}
	}
	if len(names) > 0 {
		d.source.Invalidate()
	}
	for _, name := range names {
		d.changes.Notify(name)
	}
}

package onboard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/export"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/apiexport"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

// offerTime lets the offers that an agent writes together go into one change of the export.
const offerTime = 500 * time.Millisecond

// exports keeps the exports that the home's clusters name, from what their agents offer. Its keys are exports.
type exports struct {
	*queue.Queue[apibinding.Export, string]
	home    *home
	options Options
	// probes remembers, for all workspaces, what has been found out about kcp.
	probes *publisher.Source
	// outcomes has an outcome for each export that has been tried, and written hears when one has changed.
	outcomes sync.Map
	written  watch.Listeners[struct{}]
	// lists counts those of the home's ConfigMaps. Each may follow an upgrade of kcp, which can call for other schemas.
	lists atomic.Int64
}

// outcome is how the last attempt at an export has ended. crds is nil until one has written the export.
type outcome struct {
	crds []string
	err  error
}

func newExports(ctx context.Context, h *home, o Options) *exports {
	e := &exports{home: h, options: o, probes: publisher.NewSource(nil)}
	e.Queue = queue.New(queue.Config[apibinding.Export, string]{Reconcile: e.reconcile, Report: func(_ apibinding.Export, result queue.Result) {
		if result.Lasting {
			h.notices.Post(result.Err)
		}
	}})
	h.reports.OnList(ctx, func(err error) {
		if err == nil {
			e.lists.Add(1)
		}
	})
	h.orders.Add(ctx, watch.Call[struct{}](e.addAll))
	h.reports.OnChange(ctx, func(c watch.Change) {
		if c.Latest().Name != api.HeartbeatName {
			e.addAll()
		}
	})
	return e
}

func (e *exports) addAll() {
	for _, c := range e.home.clusters() {
		if c.export != "" && c.fault == nil {
			e.AddAfter(c.export, offerTime)
		}
	}
}

func (e *exports) outcomeOf(name apibinding.Export) outcome {
	stored, _ := e.outcomes.Load(name)
	found, _ := stored.(outcome)
	return found
}

// crdsOf names the CRDs that would stand in an export's way. It returns an error until the export has this release's kinds.
func (e *exports) crdsOf(name apibinding.Export) ([]string, error) {
	last := e.outcomeOf(name)
	if last.crds == nil {
		return nil, cmp.Or(last.err, queue.ErrWaiting)
	}
	return last.crds, nil
}

// offer is a ConfigMap in which an agent offers a resource.
type offer struct {
	*watch.Object
	cluster  string
	resource schema.GroupResource
}

// offersFor takes only the resources that the home gives each cluster, since the export also serves other clusters' workspaces.
func (e *exports) offersFor(name apibinding.Export) (offers []offer, named bool) {
	for _, c := range e.home.clusters() {
		if c.export != name || c.fault != nil {
			continue
		}
		named = true
		for _, r := range c.needs.All {
			o := e.home.reports.Get(mailbox.Namespace(c.Name), api.OfferName(catalog.CRDName(r.GroupResource())))
			if o != nil && !slices.Contains(c.Spec.Workspaces.LeaveOut, r.Name) {
				offers = append(offers, offer{o, c.Name, r.GroupResource()})
			}
		}
	}
	return offers, named
}

// reconcile remembers what it has last written from, and so writes only after a change.
func (e *exports) reconcile(ctx context.Context, name apibinding.Export, turn *queue.Turn[string]) error {
	offers, named := e.offersFor(name)
	if err := e.home.listed(); err != nil || !named {
		turn.Memo = ""
		return err
	}
	ca, err := connect.ReadCA("--webhook-ca-file", e.options.WebhookCAFile)
	if err != nil {
		return err
	}
	inputs := fmt.Sprint(string(ca), e.lists.Load())
	for _, o := range offers {
		inputs += " " + o.ResourceVersion
	}
	if inputs != turn.Memo {
		if err := e.update(ctx, name, offers); err != nil {
			return err
		}
	}
	if turn.Memo = inputs; ca != nil {
		turn.After(fileInterval)
	}
	return nil
}

// update writes an export, and keeps the outcome.
func (e *exports) update(ctx context.Context, name apibinding.Export, offers []offer) error {
	crds, err := e.write(ctx, name, offers)
	if err != nil {
		err = fmt.Errorf("keeping the export %s: %w", name, err)
	}
	before := e.outcomeOf(name)
	if crds == nil {
		crds = before.crds
	}
	e.outcomes.Store(name, outcome{crds, err})
	if !slices.Equal(crds, before.crds) || (err == nil) != (before.err == nil) {
		e.written.Notify(struct{}{})
	}
	return err
}

// write goes on after an offer that cannot be taken. It returns the names of the export's CRDs, unless it has written nothing.
func (e *exports) write(ctx context.Context, name apibinding.Export, offers []offer) (crds []string, refused error) {
	path, exportName := name.Split()
	server, err := e.home.server.In(path)
	if err != nil {
		return nil, err
	}
	provider, err := export.Open(ctx, server, export.Settings{Name: exportName, WebhookURL: e.options.WebhookURL, WebhookCAFile: e.options.WebhookCAFile})
	if err != nil {
		return nil, err
	}
	for _, o := range offers {
		if err := e.include(ctx, provider, o); connect.Transient(err) {
			return nil, err
		} else if err != nil {
			refused = cmp.Or(refused, fmt.Errorf("the offer of %s by %s: %w", o.resource, o.cluster, err))
		}
	}
	if err := provider.Write(ctx); err != nil {
		return nil, err
	}
	if changed := slices.Concat(provider.Outcomes[apiexport.Added], provider.Outcomes[apiexport.Widened]); len(changed) > 0 {
		klog.FromContext(ctx).Info("Updated the export", "export", name, "resources", changed)
	}
	return provider.CRDNames(), refused
}

func (e *exports) include(ctx context.Context, provider *export.Provider, o offer) error {
	whole, err := e.home.reports.Fetch(ctx, o.Namespace, o.Name)
	if whole == nil {
		return err
	}
	offered, err := apiexport.DecodeOffer(decode[corev1.ConfigMap](whole).BinaryData[mailbox.OfferKey], o.resource)
	if err != nil {
		return err
	}
	return provider.Include(ctx, offered)
}

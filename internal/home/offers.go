package home

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/publish/apiexport"
)

// offers publishes the cluster's APIs in the home, where onboard puts them into the export. Its keys are the names of resources.
type offers struct {
	*queue.Queue[string, struct{}]
	discovery *publish.Discovery
	view      *mailboxView
	heartbeat *heartbeat
}

func newOffers(ctx context.Context, c Config, view *mailboxView, heartbeat *heartbeat) *offers {
	o := &offers{discovery: c.Discovery, view: view, heartbeat: heartbeat}
	o.Queue = newQueue(view, 4, o.reconcile)
	addAll := watch.Call[struct{}](o.addAll)
	view.orders.Add(ctx, addAll)
	heartbeat.claims.Add(ctx, addAll)
	c.Discovery.OnChange(ctx, o.Add)
	view.reports.OnChange(ctx, func(c watch.Change) {
		if c.After == nil {
			o.addAll()
		}
	})
	return o
}

func (o *offers) addAll() {
	for _, r := range o.discovery.Wanted().All {
		o.Add(r.Name)
	}
}

// reconcile leaves the offer of a resource that is no longer wanted, since an export only widens.
func (o *offers) reconcile(ctx context.Context, name string, _ *queue.Turn[struct{}]) error {
	r, wanted := o.discovery.Wanted().Get(name)
	if !wanted || r.Err != nil || !o.heartbeat.claimed() || o.view.exports(r.GroupResource()) == "" {
		return nil
	}
	offer, err := apiexport.NewOffer(ctx, o.discovery.Source(), r.API)
	if err != nil {
		return err
	}
	packed, err := offer.Encode()
	if err != nil {
		return err
	}
	report, digest := api.OfferName(catalog.CRDName(r.GroupResource())), fmt.Sprintf("%x", sha256.Sum256(packed))
	have := o.view.reports.Get(o.view.namespace, report)
	if stored, _ := have.Mark(api.AnnotationReport); stored == digest {
		return nil
	}
	if err := o.view.report(ctx, report, digest, packed, have); err != nil {
		return fmt.Errorf("offering %s for the export: %w", name, err)
	}
	return nil
}

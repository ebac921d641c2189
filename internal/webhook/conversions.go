package webhook

import (
	"context"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// redirectorLag is how long kcp may take to call a Redirector that is new, or has changed.
const redirectorLag = 10 * time.Second

// Conversions registers the conversion webhooks of CRDs, has those redirected that the Redirector missed, and
// restores those whose Service has left.
type Conversions struct {
	*queue.Queue[workspace.Ref, Memo]
	*shared
	services *services
	// whole has no cache: a CRD can be large, and few have a webhook.
	whole apply.Client
}

// Memo is a CRD as it was last read.
type Memo struct {
	version string
	crd     *webhook.CRD
}

func newConversions(views *workspace.Views, reporter *report.Reporter, peers Peers, s *shared) *Conversions {
	c := &Conversions{shared: s, services: newServices(views, peers), whole: workspace.NewClient(views.Upstream.Server, workspace.CRDs, watch.Config{})}
	c.Queue = report.ObjectQueue(reporter, "conversions", 1, c.Reconcile)
	return c
}

// Reconcile leaves a CRD as it is while the gateway has not been heard from, unless its Service has left.
func (c *Conversions) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	callback := c.callback()
	if err := c.read(ctx, ref.Name, callback.URL != "", &turn.Memo); err != nil {
		return err
	}
	crd, state := turn.Memo.crd, &watch.Object{Name: ref.Name, ResourceVersion: turn.Memo.version}
	if crd == nil {
		crd = &webhook.CRD{}
	}
	meant, here := crd.Meant(), false
	if meant == nil {
		c.services.follow(ref)
	} else {
		c.services.follow(ref, meant.Route().Service)
		var err error
		if here, err = c.services.here(meant.Route().Service); err != nil {
			return err
		}
	}
	if !here || callback.Known && callback.URL == "" {
		c.Routes.set(ref, nil)
		restore := crd.Restore(c.target.Name)
		if restore != nil {
			turn.Memo = Memo{}
		}
		_, err := apply.Patch(ctx, c.whole, state, restore)
		return explain(c.target.Name, err)
	}
	address := c.conversionAddress(crd)
	c.Routes.set(ref, map[string]destination{address.Tail: {Route: meant.Route(), ca: string(meant.CA), converts: true}})
	if !callback.Known || crd.Redirect(callback.Gateway, address) == nil {
		return nil
	}
	return c.nudge(ctx, state, callback.Gateway, address, &turn.Memo)
}

// read passes over a CRD that an agent has published, which has no webhook, and over one that it could not redirect.
func (c *Conversions) read(ctx context.Context, name string, mayRedirect bool, memo *Memo) error {
	cached := c.CRDs.Get("", name)
	_, published := cached.Mark(api.AnnotationPublished)
	if _, redirected := cached.Mark(api.AnnotationConversion); cached == nil || !redirected && (published || !mayRedirect) {
		*memo = Memo{}
		return nil
	} else if cached.ResourceVersion == memo.version {
		return nil
	}
	o, err := c.whole.Fetch(ctx, "", name)
	if err != nil {
		return err
	}
	return memo.take(o)
}

func (m *Memo) take(o *watch.Object) error {
	if *m = (Memo{}); o == nil {
		return nil
	}
	*m = Memo{o.ResourceVersion, &webhook.CRD{}}
	return o.Into(m.crd)
}

// nudge writes nothing to a CRD, so that kcp shows it to the Redirector. A patch of the agent's own would take fields
// from their owners, whose next server-side apply would then conflict.
func (c *Conversions) nudge(ctx context.Context, state *watch.Object, gateway webhook.Gateway, address webhook.Address, memo *Memo) error {
	written, err := c.whole.Merge(ctx, state, struct{}{})
	if err != nil {
		return explain(c.target.Name, err)
	}
	if err := memo.take(written.Object); err != nil || memo.crd.Meant() == nil || memo.crd.Redirect(gateway, address) == nil {
		return err
	}
	problem := queue.Problemf(api.ReasonWebhook, "its conversion webhook cannot be called, since kcp does not call the agent's hook %s at %s: "+
		"check the gateway's --webhook-url and --webhook-ca-file", webhook.RedirectorName(c.target.Name), gateway.URL)
	problem.Patience = redirectorLag
	return problem
}

// conversionAddress is for a CRD whose conversion is Meant to go through a Service.
func (s *shared) conversionAddress(crd *webhook.CRD) webhook.Address {
	return s.addresses.Of(crd.Metadata.Name, crd.Meant().Route())
}

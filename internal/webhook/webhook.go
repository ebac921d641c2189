// Package webhook lets kcp call the webhooks whose Services this agent syncs, by way of the gateway. Without one
// that passes calls on, it warns of them.
//
// Twins and Conversions point kcp at the gateway, and register each route that they give out. The Handler takes
// the calls from the tunnel to a Pod. The Redirector keeps the agent's own hook on CRDs, and Admission
// the one by which the cluster judges each write. Policies warns of the admission policies that kcp skips.
package webhook

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controllers are those of one workspace.
type Controllers struct {
	*shared
	Twins       *Twins
	Conversions *Conversions
	Redirector  *Redirector
	Admission   *Admission
	Policies    *Policies
}

// shared is what all of them use.
type shared struct {
	// Configurations has a cache for each kind, and CRDs one of metadata. The lack of a right to list them is no fault.
	Configurations map[string]apply.Client
	CRDs           apply.Client
	// Offers is for the tunnels to fill.
	Offers *tunnel.Offers
	Routes *Routes

	target    *workspace.Target
	addresses webhook.Addresser
	// hasGateway says that the agent dials one.
	hasGateway bool
}

// New returns Controllers that do nothing if the agent is narrowed to some namespaces.
func New(w *workspace.Workspace) *Controllers {
	s := &shared{
		Configurations: map[string]apply.Client{}, CRDs: w.Upstream.CRDs, Offers: &tunnel.Offers{}, Routes: &Routes{},
		target: w.Target, hasGateway: w.Options.Gateway != "",
		addresses: webhook.Addresser{
			Workspace: w.Translator.Policy.Workspace, Target: w.Target.Name, Key: fmt.Append(nil, w.Target.Get().UID, w.UID, w.Target.ClusterID),
		},
	}
	for kind, resource := range webhook.Resources {
		if len(w.Options.Namespaces) == 0 {
			s.Configurations[kind] = workspace.NewClient(w.Server, resource, watch.Config{})
		}
	}
	return &Controllers{s, newTwins(w, s), newConversions(w, s), newRedirector(w, s), newAdmission(w, s), newPolicies(w)}
}

// Watch starts the caches, and says what each controller follows.
func (c *Controllers) Watch(ctx context.Context, w *workspace.Workspace, listed func(error)) {
	if len(c.Configurations) == 0 {
		return
	}
	c.Policies.lifetime = ctx
	for _, configurations := range c.Configurations {
		configurations.OnChange(ctx, func(change watch.Change) {
			c.Twins.Add(refOf(configurations, webhook.OriginalName(change.Latest().Name)))
			c.Redirector.Trigger()
			c.Admission.Trigger()
		})
		configurations.OnList(ctx, listed)
		configurations.Start(ctx)
	}
	c.CRDs.OnChange(ctx, func(change watch.Change) {
		c.Conversions.Add(refOf(c.CRDs, change.Latest().Name))
		c.Redirector.Trigger()
	})
	w.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
		if change.Resource.Name == kinds.Services {
			c.needChanged(change.Ref())
		}
	})
	w.Upstream.Namespaces.OnChange(ctx, func(change watch.Change) { c.needChanged(workspace.NamespaceRef(change.Latest().Name)) })
	w.Upstream.Accounts.OnChange(ctx, func(change watch.Change) {
		if change.Latest().Namespace == api.AgentsNamespace {
			c.AddAll()
		}
	})
	c.Offers.Changes.Add(ctx, func(tunnel.Offered) { c.AddAll() })
	c.Routes.Changes.Add(ctx, func(workspace.Ref) { c.Redirector.Trigger() })
}

func (c *Controllers) needChanged(need workspace.Ref) {
	for _, ref := range c.Twins.services.named.Users(need) {
		c.Twins.Add(ref)
	}
	for _, ref := range c.Conversions.services.named.Users(need) {
		c.Conversions.Add(ref)
	}
}

// AddAll queues everything.
func (c *Controllers) AddAll() {
	if len(c.Configurations) == 0 {
		return
	}
	for _, configurations := range c.Configurations {
		for _, o := range configurations.All() {
			c.Twins.Add(refOf(configurations, webhook.OriginalName(o.Name)))
		}
	}
	for _, o := range c.CRDs.All() {
		c.Conversions.Add(refOf(c.CRDs, o.Name))
	}
	c.Redirector.Trigger()
	c.Admission.Trigger()
	c.Policies.Trigger()
}

// Written counts the configurations that this target has written, and the CRDs that it has redirected.
func (c *Controllers) Written() int {
	count := c.redirected()
	for _, configurations := range c.Configurations {
		for _, o := range configurations.All() {
			if target, _ := o.Mark(api.LabelTwin); target == c.target.Name {
				count++
			}
		}
	}
	return count
}

func (s *shared) redirected() (count int) {
	for _, o := range s.CRDs.All() {
		if note, _ := o.Mark(api.AnnotationConversion); webhook.ParseConversion(note).Target == s.target.Name {
			count++
		}
	}
	return count
}

// offered is known at once if the agent dials no gateway.
func (s *shared) offered() tunnel.Offered {
	offered := s.Offers.Get()
	offered.Known = offered.Known || !s.hasGateway
	return offered
}

func refOf(c apply.Client, name string) workspace.Ref {
	return workspace.Ref{Resource: c.Resource.GroupResource().String(), Name: name}
}

// explain words the refusal of a write. An agent that was registered without --gateway has no right to any.
func explain(target string, err error) error {
	if apierrors.IsForbidden(err) {
		return queue.Problemf(api.ReasonWebhook, "the agent may not point kcp at the gateway: run %s (%w)", api.UpgradeCommand(target), err)
	}
	return err
}

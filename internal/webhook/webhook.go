// Package webhook lets kcp call the webhooks whose Services this agent syncs, by way of the gateway. Without one
// that passes calls on, it warns of them.
//
// Twins and Conversions point kcp at the gateway, and register each route that they give out. The Handler takes
// the calls from the tunnel to a Pod. The Redirector keeps the agent's own hook on CRDs, Admission the one by which the
// clusters judge each write, and Defaults the one by which the gateway completes each write. Policies warns of the admission
// policies that kcp skips.
package webhook

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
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
	Defaults    *Defaults
	Policies    *Policies
}

// shared is what all of them use.
type shared struct {
	// Configurations has a cache for each kind, and CRDs one of metadata.
	Configurations map[string]apply.Client
	CRDs           apply.Client
	// Callbacks is for the tunnels to fill.
	Callbacks *tunnel.Callbacks
	Routes    *Routes

	target    *workspace.Target
	addresses webhook.Addresser
	// hasGateway says that the agent dials one.
	hasGateway bool
}

// Copies is what webhooks need of syncing.
type Copies interface {
	Needed(workspace.Ref) bool
	Concerned(context.Context, workspace.Write) (clusters []string)
	Try(context.Context, workspace.Write) (warnings []string, refusal error)
	NoteGrace(r *workspace.Resource, ref workspace.Ref, uid types.UID, seconds *int64)
}

// Fleet is what they need to know of the workspace's other clusters.
type Fleet interface {
	// Speaks reports whether this cluster is the first living one, by name, of some.
	Speaks(among []string) bool
	// Known returns nil once Alive can tell.
	Known() error
	Alive(cluster string) bool
	OnPeersChange(context.Context, func())
}

// Peers are the other features that webhooks use.
type Peers struct {
	Copies Copies
	Fleet  Fleet
	// Callbacks are filled by the tunnels to the gateway.
	Callbacks *tunnel.Callbacks
}

// Setup lets kcp call the workspace's webhooks, and adds their handlers to the routes that the gateway can ask for.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers, routes *http.ServeMux) {
	c := New(views, reporter, peers)
	c.Policies.lifetime = ctx
	c.watch(ctx, views)
	peers.Fleet.OnPeersChange(ctx, c.AddAll)

	routes.Handle(http.MethodPost+" "+tunnel.CallPath, NewHandler(views, reporter, c))
	routes.Handle(tunnel.JudgingPattern, newJudging(views, c.shared, peers.Copies))
	routes.Handle(tunnel.LimitsPattern, Limits{c.Configurations[webhook.Mutating], views.Resources})
	routes.Handle(tunnel.WrittenPattern, Written{Twins: c.Twins})

	for kind, configurations := range c.Configurations {
		reporter.Warnings.Cover(kind, configurations)
	}
	for _, kind := range c.Policies.kinds {
		reporter.Warnings.Cover(kind.BindingKind, kind.bindings)
	}
	c.Callbacks.Changes.Add(ctx, watch.Call[tunnel.CallbackState](reporter.Status.Changed))
	c.Routes.Changes.Add(ctx, watch.Call[workspace.Ref](reporter.Status.Changed))
	reporter.Status.AddPart(c.fillStatus)
}

// New returns Controllers whose caches do not run yet.
func New(views *workspace.Views, reporter *report.Reporter, peers Peers) *Controllers {
	s := &shared{
		Configurations: map[string]apply.Client{}, CRDs: views.Upstream.CRDs, Callbacks: peers.Callbacks, Routes: &Routes{},
		target: views.Target, hasGateway: views.Options.Gateway != "",
		addresses: webhook.Addresser{
			Workspace: views.Translator.Policy.Workspace, Target: views.Target.Name,
			Key: fmt.Append(nil, views.Target.Get().UID, views.Upstream.UID, views.Target.ClusterID),
		},
	}
	for kind, resource := range webhook.Resources {
		s.Configurations[kind] = workspace.NewClient(views.Upstream.Server, resource, watch.Config{})
	}
	return &Controllers{
		shared: s, Twins: newTwins(views, reporter, peers, s), Conversions: newConversions(views, reporter, peers, s),
		Redirector: newRedirector(reporter, s), Admission: newAdmission(views, reporter, peers.Fleet, s), Defaults: newDefaults(reporter, peers.Fleet, s),
		Policies: newPolicies(views, reporter),
	}
}

// watch starts the caches, and says what each controller follows.
func (c *Controllers) watch(ctx context.Context, views *workspace.Views) {
	for _, configurations := range c.Configurations {
		configurations.OnChange(ctx, func(change watch.Change) {
			c.Twins.Add(refOf(configurations, webhook.OriginalName(change.Latest().Name)))
			c.Redirector.Trigger()
			c.Admission.Trigger()
			c.Defaults.Trigger()
		})
		views.Health.Require(ctx, configurations)
		configurations.Start(ctx)
	}
	c.CRDs.OnChange(ctx, func(change watch.Change) {
		c.Conversions.Add(refOf(c.CRDs, change.Latest().Name))
		c.Redirector.Trigger()
	})
	views.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
		if change.Resource.Name == kinds.Services {
			c.needChanged(change.Ref())
		}
	})
	views.Upstream.Namespaces.OnChange(ctx, func(change watch.Change) { c.needChanged(workspace.NamespaceRef(change.Latest().Name)) })
	views.Upstream.Accounts.OnChange(ctx, func(change watch.Change) {
		if change.Latest().Namespace == api.AgentsNamespace {
			c.AddAll()
		}
	})
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](c.AddAll))
	views.Resources.Published.Add(ctx, func(name string) {
		if r := views.Resources.Get(name); r != nil && r.Served.Bound {
			c.AddAll()
		}
		c.Admission.Trigger()
	})
	c.Callbacks.Changes.Add(ctx, func(tunnel.CallbackState) { c.AddAll() })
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
	c.Defaults.Trigger()
	c.Policies.Trigger()
}

func (s *shared) redirected() (count int) {
	for _, o := range s.CRDs.All() {
		if note, _ := o.Mark(api.AnnotationConversion); webhook.ParseConversion(note).Target == s.target.Name {
			count++
		}
	}
	return count
}

// callback is known at once if the agent dials no gateway.
func (s *shared) callback() tunnel.CallbackState {
	callback := s.Callbacks.Get()
	callback.Known = callback.Known || !s.hasGateway
	return callback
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

package webhook

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// lingerCheck is how often a twin whose Service has left is looked at.
	lingerCheck = 500 * time.Millisecond
	// firstTunnel is how long an agent may take to reach the gateway before that counts as a failure.
	firstTunnel = 10 * time.Second
)

var errNoTunnel = &queue.Problem{
	Reason: api.ReasonWebhook, Patience: firstTunnel,
	Err: errors.New("kcp cannot call its webhook until the agent has reached the gateway: see the agent's log"),
}

// Twins keeps a twin of each configuration that names a Service of this cluster. Its keys are the originals.
type Twins struct {
	*queue.Queue[workspace.Ref, struct{}]
	*shared
	services  *services
	agents    agents
	remarks   *report.Remarks
	resources *workspace.Resources
}

func newTwins(views *workspace.Views, reporter *report.Reporter, peers Peers, s *shared) *Twins {
	c := &Twins{shared: s, services: newServices(views, peers), agents: agents{accounts: views.Upstream.Accounts}, remarks: reporter.Remarks, resources: views.Resources}
	c.Queue = report.ObjectQueue(reporter, "twins", 1, c.Reconcile)
	return c
}

// Reconcile registers a hook's route before kcp can know of it.
func (c *Twins) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[struct{}]) error {
	configurations := c.cacheOf(ref)
	if err := configurations.Listed(""); err != nil {
		return err
	}
	family, err := ReadFamily(configurations, configurations.All(), ref.Name, c.target.Name)
	if err != nil {
		return err
	}
	c.remarks.Set(ref, api.ReasonBoundKind, webhook.Skipped(family.Original, c.bound()))
	calls, err := c.callsHere(ref, family.Family, turn)
	if err != nil {
		return err
	}
	callback := c.callback()
	if !callback.Known {
		callback.Gateway = webhook.GatewayOf(family.Twin)
	}
	if callback.URL == "" {
		c.register(ref, nil)
		return queue.Worst(explain(c.target.Name, family.Write(ctx, nil)), unreachable(calls, callback.Known))
	}
	c.register(ref, calls)
	var hooks []webhook.Hook
	for _, call := range calls {
		agents, err := c.agents.get(ctx)
		if err != nil {
			return err
		}
		hooks = append(hooks, call.Twin(callback.Gateway, c.addressOf(ref, call), agents))
	}
	return explain(c.target.Name, family.Write(ctx, hooks))
}

func (c *Twins) bound() (all []schema.GroupResource) {
	for _, r := range c.resources.All() {
		if r.Served.Bound {
			all = append(all, r.Served.GroupResource())
		}
	}
	return all
}

func (c *Twins) cacheOf(ref workspace.Ref) apply.Client {
	if mutating := c.Configurations[webhook.Mutating]; refOf(mutating, ref.Name) == ref {
		return mutating
	}
	return c.Configurations[webhook.Validating]
}

// callsHere includes a hook whose Service has left while other objects have yet to. Without its twin, kcp would try
// to call it for the agent's writes too, and those objects could never go.
func (c *Twins) callsHere(ref workspace.Ref, family webhook.Family, turn *queue.Turn[struct{}]) (calls []webhook.Call, _ error) {
	all := webhook.Calls(family.Original)
	var named []types.NamespacedName
	for _, call := range all {
		named = append(named, call.Route.Service)
	}
	c.services.follow(ref, named...)
	for _, call := range all {
		here, err := c.services.here(call.Route.Service)
		if err != nil {
			return nil, err
		}
		if !here && family.Twinned(call.Name) && !family.TwinnedElsewhere(call.Name) && c.services.leaving(call.Route.Service.Namespace) {
			here = true
			turn.After(lingerCheck)
		}
		if here {
			calls = append(calls, call)
		}
	}
	return calls, nil
}

func (c *Twins) addressOf(ref workspace.Ref, call webhook.Call) webhook.Address {
	return c.addresses.Of(ref.Resource+"/"+ref.Name+"/"+call.Name, call.Route)
}

func (c *Twins) register(ref workspace.Ref, calls []webhook.Call) {
	var blindSpots []string
	registered := map[string]destination{}
	for _, call := range calls {
		registered[c.addressOf(ref, call).Tail] = destination{Route: call.Route, ca: string(call.ClientConfig.CABundle)}
		if words := call.BlindSpots(); words != "" {
			blindSpots = append(blindSpots, words)
		}
	}
	c.Routes.set(ref, registered)
	c.remarks.Set(ref, api.ReasonBlindSpot, strings.Join(blindSpots, "; "))
}

// unreachable passes over a hook with no rules, which stands in nobody's way. Many controllers add those themselves.
func unreachable(calls []webhook.Call, callbackKnown bool) error {
	var errs []error
	for _, call := range calls {
		if len(call.Rules) > 0 && !callbackKnown {
			return errNoTunnel
		} else if len(call.Rules) > 0 {
			errs = append(errs, &queue.Problem{Err: call.Unreachable(), Reason: api.ReasonWebhook})
		}
	}
	return errors.Join(errs...)
}

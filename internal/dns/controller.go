// Package dns says whether a workspace's Pods get its name server. They first do when that answers, and from
// then on for as long as its Service exists. After a restart, the copies in the cluster show whether they did.
package dns

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace. It writes to no server, and its queue has one key.
type Controller struct {
	*queue.Queue[struct{}, struct{}]
	// Changes hears of each new state, and Switches of each change to what workloads are to get.
	Changes  watch.Listeners[plan.NameServerState]
	Switches watch.Listeners[translate.DNS]

	installed  *Installed
	translator *translate.Translator
	log        klog.Logger
	// state is nil while there has been no name server, and dns until the first look.
	state atomic.Pointer[plan.NameServerState]
	port  atomic.Int32

	mu     sync.Mutex
	dns    *translate.DNS
	copies copies
	used   bool
}

// Setup returns the Controller of a workspace's name server.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, installed *Installed) *Controller {
	c := &Controller{installed: installed, translator: views.Translator, log: klog.FromContext(ctx), copies: copies{resources: views.Resources}}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	installed.Known.Add(ctx, watch.Call[error](views.Health.Changed))
	installed.OnChange(ctx, views.Translator.Origin, c.Trigger)
	c.Switches.Add(ctx, watch.Call[translate.DNS](reporter.Status.Changed))
	c.Changes.Add(ctx, watch.Call[plan.NameServerState](reporter.Status.Changed))
	reporter.Status.AddPart(c.fillStatus)
	return c
}

// OnSwitch calls a function whenever Pods are to get another name server.
func (c *Controller) OnSwitch(ctx context.Context, switched func()) {
	c.Switches.Add(ctx, watch.Call[translate.DNS](switched))
}

// Trigger has it look again.
func (c *Controller) Trigger() { c.Add(struct{}{}) }

// Reconcile looks, even if no workload asks.
func (c *Controller) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	dns, err := c.look(ctx)
	if dns.Starting {
		turn.After(queue.ServerRetry) // No change announces that its time is over.
	}
	return err
}

// State returns the result of the last look.
func (c *Controller) State() plan.NameServerState {
	if state := c.state.Load(); state != nil {
		return *state
	}
	return plan.NoNameServer
}

// SharedPort returns the workspace's on the shared name server at the last look, or zero.
func (c *Controller) SharedPort() int { return int(c.port.Load()) }

// Translator returns the workspace's, with its name server as that is now.
func (c *Controller) Translator(ctx context.Context) (_ *translate.Translator, err error) {
	now := *c.translator
	now.DNS, err = c.look(ctx)
	return &now, err
}

func (c *Controller) look(ctx context.Context) (translate.DNS, error) {
	dns := c.translator.DNS
	if c.translator.Same {
		return dns, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	service, facts, err := c.installed.observe(c.translator.Origin)
	if err != nil {
		return dns, err
	}
	address := service.Address
	if service.Shared() {
		dns.Shared = service.Backend
	}
	if address != c.copies.address {
		c.used, c.copies.address, c.copies.searched = false, address, map[*workspace.Resource]bool{}
	}
	if c.used = c.used || !facts.PortTaken && (facts.Ready || facts.Unchecked); facts.Installed && !c.used {
		if c.used, err = c.copies.haveAddress(ctx); err != nil {
			return dns, err
		}
	}
	facts.Used = c.used
	state := plan.DecideNameServer(facts)
	dns.Address, dns.Unused, dns.Starting = address, facts.Installed && !state.InUse(), state == plan.NameServerStarting
	c.announce(state, dns)
	return dns, nil
}

func (c *Controller) announce(state plan.NameServerState, dns translate.DNS) {
	if c.port.Store(int32(dns.Shared.Port)); state != c.State() {
		c.state.Store(&state)
		c.log.Info("The name server's state has changed", "name", api.DNSName(c.translator.Origin), "state", state, "podsUseIt", state.InUse())
		c.Changes.Notify(state)
	}
	before := c.dns
	if c.dns = &dns; before != nil && !reflect.DeepEqual(*before, dns) {
		c.Switches.Notify(dns)
	}
}

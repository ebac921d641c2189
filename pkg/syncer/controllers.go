package syncer

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/placer"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/publish/apis"
	"github.com/kcp-syncer/syncer/internal/report/events"
	"github.com/kcp-syncer/syncer/internal/report/target"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/mirror"
	"github.com/kcp-syncer/syncer/internal/sync/namespace"
	"github.com/kcp-syncer/syncer/internal/sync/offer"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/sync/token"
	"github.com/kcp-syncer/syncer/internal/sync/workload"
	"github.com/kcp-syncer/syncer/internal/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// controllers are those of one session. Each has a queue and workers of its own.
type controllers struct {
	*workspace.Workspace
	setup

	apis       *apis.Controller     // publishes resources, and starts their watches
	types      *apis.TypeChecks     // admission policies, where a CRD cannot check types
	readers    *apis.Readers        // every user's right to read CRDs
	workloads  *workload.Triggers   // originals down, status up
	fleet      *placer.Watcher      // the other clusters, and the Placements
	placer     *placer.Triggers     // choices, and whether a move may start
	placements *placer.Reporter     // the Placements' status
	services   *placer.Services     // a Warning where a Service's Pods are elsewhere
	nameServer *dns.Controller      // whether Pods get the workspace's
	trial      workload.Trial       // what the cluster would make of a write
	offers     *offer.Controller    // the cluster's classes and the like, up
	namespaces *namespace.Triggers  // the cluster's namespaces
	tokens     *token.Triggers      // Pods' credentials
	mirrors    *mirror.Triggers     // what the cluster's controllers make, up
	relay      *events.Relay        // the cluster's Events, up; nil if that is off
	warnings   *events.Warnings     // an Event for each failure
	webhooks   *webhook.Controllers // kcp's calls of webhooks in the cluster
	sweep      *sweep.Controller    // when orphans go
	status     *target.Reporter     // the SyncTarget's status

	features []feature
}

// feature is a part of a session that sets itself up in a file of its own.
type feature struct {
	// queues are started with the others, and resumed after each list.
	queues []runner
	// connect, if set, adds its listeners. Upstream's Namespaces have been listed by then.
	connect func(context.Context)
}

// connect says what runs over what. Upstream's Namespaces have been listed: they decide what is worth caching.
func (c *controllers) connect(ctx context.Context) {
	usage := func(change workspace.ResourceChange) { c.Usage.Changed(change.Change) }
	c.Resources.Upstream.Add(ctx, c.Deletions.Options.Changed, c.namespaces.ContentsChanged, c.workloads.OriginalChanged, c.tokens.AnchorChanged, c.mirrors.ObjectChanged, usage)
	c.Resources.Cluster.Add(ctx, c.namespaces.ContentsChanged, c.workloads.CopyChanged, c.tokens.CopyChanged, c.mirrors.ObjectChanged, usage)

	c.Upstream.Namespaces.OnChange(ctx, c.namespaces.OriginalChanged, c.workloads.NamespaceChanged, c.mirrors.NamespaceChanged, c.rekey)
	c.Deletions.Options.Graces.Add(ctx, c.Needs.Wake, c.mirrors.Add)
	c.connectPlacement(ctx)
	c.Upstream.Accounts.OnChange(ctx, c.Needs.AccountChanged)
	c.Upstream.CRDs.OnChange(ctx, c.apis.CRDChanged, c.mirrors.CRDChanged)
	c.offers.Watch(ctx, c.Workspace, c.listed)
	c.webhooks.Watch(ctx, c.Workspace, c.listed)
	c.webhooks.Offers.Changes.Add(ctx, on[tunnel.Offered](c.status.Trigger))
	c.webhooks.Routes.Changes.Add(ctx, on[workspace.Ref](c.status.Trigger))

	c.cluster.discovery.Changes.Add(ctx, c.apis.Recheck, on[string](c.webhooks.Admission.Trigger))
	c.apis.Bound.Add(ctx, on[string](c.webhooks.AddAll))
	c.cluster.nameServers.OnChange(ctx, c.Translator.Origin, c.nameServer.Trigger)
	c.nameServer.Switches.Add(ctx, on[translate.DNS](c.workloads.AddAll))
	c.nameServer.Switches.Add(ctx, on[translate.DNS](c.status.Trigger))
	c.nameServer.Changes.Add(ctx, on[plan.NameServerState](c.status.Trigger))
	c.Cluster.Namespaces.OnChange(ctx, c.namespaces.ClusterChanged)
	c.Cluster.Pods.OnChange(ctx, c.Usage.Changed, c.workloads.PodChanged)
	c.Cluster.Autoscalers.OnChange(ctx, c.workloads.AutoscalerChanged)
	for _, o := range c.objects {
		o.Cluster.OnChange(ctx, c.namespaces.ObjectChanged(o))
	}
	if c.relay != nil {
		c.relay.Events.OnChange(ctx, c.relay.EventChanged)
	}

	c.Target.Edits.Add(ctx, on[api.SyncTargetSpec](c.namespaces.AddAll, c.workloads.AddAll, c.tokens.AddAll, c.mirrors.AddAll, c.webhooks.AddAll, c.offers.AddAll, c.sweep.Trigger, c.status.Trigger))
	c.Orphans.Changes.Add(ctx, on[workspace.Ref](c.sweep.Trigger, c.status.Trigger))
	c.Failures.Changes.Add(ctx, c.warnings.Add, on[workspace.Ref](c.status.Trigger))
	c.Gaps.Changes.Add(ctx, on[string](c.status.Trigger))
	c.Remarks.Changes.Add(ctx, c.warnings.Add)
	if len(c.Options.Namespaces) == 0 { // Else both are for register to make.
		c.apis.Guarded.Add(ctx, c.types.Add)
		c.readers.Add(struct{}{})
	}
	for _, f := range c.features {
		if f.connect != nil {
			f.connect(ctx)
		}
	}
	c.apis.AddAll()
}

func (c *controllers) connectPlacement(ctx context.Context) {
	c.Resources.Upstream.Add(ctx, c.placer.OriginalChanged, c.services.OriginalChanged, func(change workspace.ResourceChange) { c.placements.UnitChanged(change.Change.Change) })
	c.Upstream.Namespaces.OnChange(ctx, c.placer.NamespaceChanged, c.placements.UnitChanged)
	c.Target.Edits.Add(ctx, on[api.SyncTargetSpec](c.placer.AddAll))
	c.fleet.Changes.Add(ctx, on[struct{}](c.placer.AddAll, c.placements.Trigger, func() { c.listed(nil) }))
	c.fleet.Peers.Add(ctx, on[struct{}](c.workloads.AddAll, c.mirrors.AddAll, c.webhooks.AddAll))
	c.Moves.Asked.Add(ctx, c.placer.Add)
	c.Moves.Changes.Add(ctx, c.workloads.MoveChanged, on[workspace.Ref](c.status.Trigger))
	// Every Pod of the cluster changes the room, and most workspaces need not hear of that.
	c.fleet.FirstPlacement = sync.OnceFunc(func() { c.cluster.room.Changes.Add(ctx, on[struct{}](c.placer.RoomChanged, c.status.RoomChanged)) })
}

// rekey queues the objects whose keys change when a Namespace with a cut name comes or goes.
func (c *controllers) rekey(change watch.Change) {
	switch name := change.Latest().Name; {
	case !change.CameOrWent() || !c.Scope.Cuts(name) || !c.Applier.HasNamespace(name):
	case change.After == nil:
		c.namespaces.AddAll()
		c.workloads.AddAll()
		c.tokens.AddAll()
	default:
		for ref := range c.Orphans.All() {
			c.Needs.Wake(ref)
		}
	}
}

// on returns a listener that calls functions which do not ask what has happened.
func on[Event any](functions ...func()) func(Event) {
	return func(Event) {
		for _, f := range functions {
			f()
		}
	}
}

// queueOf says which controller meets a need.
func (c *controllers) queueOf(ref workspace.Ref) workspace.Queue {
	switch {
	case ref.Resource == kinds.Namespaces:
		return c.namespaces
	case ref.Reserved():
		return c.tokens
	case ref.Resource == kinds.ServiceAccounts && c.Resources.Get(ref.Resource) == nil:
		return nil
	}
	return c.workloads.QueueOf(ref.Resource)
}

// setup is what single controllers need besides the Workspace.
type setup struct {
	cluster       *cluster
	publisher     *publish.Publisher
	objects       []namespace.Object
	maxNamespaces int
	endpoint      func() kubeconfig.Endpoint
	expiries      *token.Expiries
	ledger        *restore.Ledger
}

func newControllers(ctx context.Context, w *workspace.Workspace, s setup) *controllers {
	c := &controllers{Workspace: w, setup: s}
	w.Needs.QueueOf = c.queueOf
	w.Health.Upstream = []apply.Client{w.Upstream.Namespaces, w.Upstream.Accounts, w.Target.Client}
	w.Health.Cluster = []apply.Client{w.Cluster.Namespaces.Client, w.Cluster.Pods.Client, w.Cluster.Autoscalers.Client}
	for _, o := range s.objects {
		w.Health.Cluster = append(w.Health.Cluster, o.Cluster.Client)
	}

	namespaces := namespace.New(w, s.objects, s.maxNamespaces)
	c.apis, c.types, c.readers = apis.New(ctx, w, s.publisher), apis.NewTypeChecks(w, s.publisher), apis.NewReaders(w)
	c.nameServer = dns.New(w, s.cluster.nameServers)
	workloads := workload.New(w, c.nameServer.Translator, s.cluster.rollouts.Line(ctx, w.Needs.Wake))
	c.workloads, c.trial = workload.NewTriggers(w, workloads), workload.NewTrial(workloads)
	c.fleet = placer.NewWatcher(ctx, w)
	c.placer, c.placements, c.services = placer.NewTriggers(ctx, w, &s.cluster.room), placer.NewReporter(w), placer.NewServices(w)
	c.offers = offer.New(ctx, w)
	c.namespaces = namespace.NewTriggers(w, namespaces)
	c.tokens = token.NewTriggers(w, token.New(w, s.endpoint, s.expiries))
	c.mirrors = mirror.NewTriggers(w, mirror.New(w))
	if w.Wanted().RelaysEvents() {
		c.relay = events.NewRelay(w, w.Caches.View(ctx, w.Scope, workspace.Events))
	}
	c.webhooks = webhook.New(w)
	others := map[string]apply.Client{"Namespace": w.Upstream.Namespaces, "CustomResourceDefinition": w.Upstream.CRDs}
	maps.Copy(others, c.webhooks.Configurations)
	maps.Copy(others, c.webhooks.Policies.Caches())
	maps.Copy(others, c.offers.Caches())
	c.warnings = events.NewWarnings(w, others)
	c.sweep = sweep.New(w, c.busy)
	c.status = target.NewReporter(w, target.Observer(w, target.Sources{
		Kubernetes: func() string { return s.cluster.discovery.Served().Version },
		Nodes:      s.cluster.room.Totals, Brake: c.sweep.Brake, Bindings: namespaces.Access.Kept, Lacking: func() error { return cmp.Or(c.relay.Err(), c.offers.Err()) },
		NameServer: c.nameServer.State, NameServerPort: c.nameServer.SharedPort,
		Twins: c.webhooks.Written, Webhooks: func() target.Webhooks {
			offered := c.webhooks.Offers.Get()
			return target.Webhooks{URL: offered.URL, Connected: offered.Connected, Served: c.webhooks.Routes.Count()}
		},
	}))
	c.features = []feature{setupRestore(ctx, c), setupIsolation(ctx, c), setupNetwork(ctx, c)}
	return c
}

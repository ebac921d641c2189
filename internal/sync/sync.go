// Package sync does the agent's main job: originals go down to the cluster, and their status and their children come up. Each
// package below it has one controller, or something that the controllers share. Begin with package workload.
package sync

import (
	"context"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/mirror"
	"github.com/kcp-syncer/syncer/internal/sync/namespace"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/reports"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/sync/token"
	"github.com/kcp-syncer/syncer/internal/sync/workload"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// Placer is what syncing needs of placement.
type Placer interface {
	workload.Placer
	namespace.Placer
	mirror.Fleet
}

// Config is what syncing needs of the agent, and of other features.
type Config struct {
	Placer   Placer
	Resolver workload.Resolver
	APIs     workspace.Installer
	Limits   namespace.Limits
	// Endpoint says how Pods reach the workspace now.
	Endpoint func() kubeconfig.Endpoint
	Expiries *token.Expiries
	// Rollouts is shared by all workspaces of the agent.
	Rollouts *pace.Gate[workspace.Ref]
}

// Syncer is what other features can ask of the syncing of one workspace.
type Syncer struct {
	views      *workspace.Views
	needs      *needs.Graph
	orphans    *sweep.Orphans
	deleter    *deletion.Deleter
	namespaces *namespace.Triggers
	workloads  *workload.Triggers
	tokens     *token.Triggers
	sweep      *sweep.Controller
}

// Setup starts the syncing of one workspace.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, c Config) *Syncer {
	s := &Syncer{views: views, orphans: sweep.NewOrphans(klog.FromContext(ctx)), deleter: deletion.NewDeleter(ctx, views, reporter.Remarks)}
	s.needs = &needs.Graph{QueueOf: s.queueOf}
	usage, confirm := needs.NewUsage(ctx, views, s.needs), deletion.NewConfirm(views, s.needs)

	// Mirrors hear of a change before workloads do, so that a status finds the mirrors that it must wait for.
	mirrors := mirror.Setup(ctx, views, reporter, mirror.Peers{Confirm: confirm, Deletions: s.deleter, Fleet: c.Placer})
	s.namespaces = namespace.Setup(ctx, views, reporter, namespace.Peers{
		Needs: s.needs, Usage: usage, Orphans: s.orphans, Confirm: confirm, Placer: c.Placer,
	}, c.Limits)
	s.workloads = workload.Setup(ctx, views, reporter, workload.Peers{
		Needs: s.needs, Usage: usage, Orphans: s.orphans, Confirm: confirm, Deletions: s.deleter, Backlog: mirrors.Backlog,
		Reports: reports.Setup(ctx, views, reporter, c.APIs), Placer: c.Placer, Resolver: c.Resolver, Rollouts: c.Rollouts.Line(ctx, s.needs.Wake),
	})
	s.tokens = token.Setup(ctx, views, reporter, token.Peers{Needs: s.needs, Usage: usage, Endpoint: c.Endpoint, Expiries: c.Expiries})
	s.sweep = sweep.Setup(ctx, views, reporter, s.orphans, s.needs.Wake, s.busy)

	views.Upstream.Accounts.OnChange(ctx, s.needs.AccountChanged)
	views.Upstream.Namespaces.OnChange(ctx, s.rekey)
	return s
}

// queueOf says which controller meets a need.
func (s *Syncer) queueOf(ref workspace.Ref) needs.Queue {
	switch {
	case ref.Resource == kinds.Namespaces:
		return s.namespaces
	case ref.Reserved():
		return s.tokens
	case ref.Resource == kinds.ServiceAccounts && s.views.Resources.Get(ref.Resource) == nil:
		return nil
	}
	return s.workloads.QueueOf(ref.Resource)
}

// busy reports whether a controller that can find an orphan has work.
func (s *Syncer) busy() bool {
	load := queue.Group{s.workloads.Workloads, s.workloads.Dependencies, s.namespaces}.Load()
	return load.Queued+load.Running > 0
}

// rekey queues the objects whose keys change when a Namespace comes or goes whose name is cut short in the cluster.
func (s *Syncer) rekey(change watch.Change) {
	switch name := change.Latest().Name; {
	case !change.CameOrWent() || !s.views.Scope.Cuts(name) || !s.views.Applier.HasNamespace(name):
	case change.After == nil:
		s.namespaces.AddAll()
		s.workloads.AddAll()
		s.tokens.AddAll()
	default:
		for ref := range s.orphans.All() {
			s.needs.Wake(ref)
		}
	}
}

// Package show shows in a workspace what a plain cluster has without anyone's making it: the cluster-scoped objects that --show
// names, such as StorageClasses, the Nodes that run the workspace's Pods, and the Service kubernetes.
package show

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// Config is what showing needs of other features.
type Config struct {
	// Withholds reports whether the workspace may not use an object of the cluster.
	Withholds func(workspace.Ref) bool
	Resolver  Resolver
	// Server is how the workspace's Pods reach it.
	Server kubeconfig.Endpoint
}

// Setup shows the resources that the cluster serves now.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, c Config) {
	if views.Scope.Serves(metav1.NamespaceDefault) {
		setupAPIServer(ctx, views, reporter, c.Resolver, c.Server)
	}
	wanted := views.Resources.Wanted()
	for _, r := range wanted.All {
		switch {
		case r.Shown && r.Err == nil:
			setupListed(ctx, views, reporter, r, c.Withholds)
		case r.Name == kinds.Nodes && wanted.NodesInUse:
			setupNodes(ctx, views, reporter, r)
		}
	}
}

// watchUpstream returns the writer of a cluster-scoped resource, whose cache starts once the resource is published. It calls add
// for each object that changes upstream, and for all of them when the SyncTarget is edited.
func watchUpstream(ctx context.Context, views *workspace.Views, reporter *report.Reporter, r resources.Resource, add func(name string)) writer {
	kind, _ := kinds.For(r.GroupResource(), nil) // Only settings can be wrong.
	upstream := workspace.NewClient(views.Upstream.Server, r.GroupVersionResource, watch.Config{})
	reporter.Warnings.Cover(r.Kind, upstream)
	views.Health.Require(ctx, upstream)
	upstream.OnChange(ctx, func(change watch.Change) { add(change.Latest().Name) })
	onEdit(ctx, views, upstream.Store, add)
	start := sync.OnceFunc(func() { upstream.Start(ctx) })
	views.Health.OnChange(ctx, func(error) {
		if views.Health.Of(r.Name) == nil {
			start()
		}
	})
	return writer{kind: kind, upstream: upstream, hasStatus: r.Status, target: views.Target, remarks: reporter.Remarks}
}

// onEdit calls add for each object of a cache whenever the SyncTarget is edited.
func onEdit(ctx context.Context, views *workspace.Views, cache watch.Store, add func(name string)) {
	views.Target.Edits.Add(ctx, func(api.Switches) {
		for _, o := range cache.All() {
			add(o.Name)
		}
	})
}

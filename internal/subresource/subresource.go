// Package subresource serves the gateway what only a cluster has of a workspace's Pods: logs and streams, evictions,
// edits of running Pods, proxies and metrics. It takes the gateway's word that the caller may, but not for which Pod of
// the cluster is meant.
package subresource

import (
	"context"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// Limit bounds the streams of all of an agent's workspaces together. One alone gets half.
	Limit    = 512
	cacheLag = 2 * time.Second
)

// Setup adds the handlers to the routes that the gateway can ask for. They take their streams from shares, under the workspace's origin.
func Setup(views *workspace.Views, mux *http.ServeMux, shares *pace.Shares[string]) {
	own := pods{resources: views.Resources, lineage: views.Lineage, target: views.Target.Name}
	to := cluster{Server: views.Cluster.Server, shares: shares, mapper: views.Translator.Mapper, target: views.Target.Name}
	for name := range tunnel.Subresources {
		mux.Handle("GET "+tunnel.PodPattern(name), tunnel.Handler(streams{own, to}.serve))
		mux.Handle("POST "+tunnel.PodPattern(name), tunnel.Handler(streams{own, to}.serve))
	}
	mux.Handle("POST "+tunnel.PodPattern(tunnel.Eviction), tunnel.Handler(evictions{own, to}.serve))
	mux.Handle("PATCH "+tunnel.PodPattern(tunnel.EphemeralContainers), tunnel.Handler(edits{own, to}.addContainers))
	mux.Handle("PATCH "+tunnel.PodPattern(tunnel.Resize), tunnel.Handler(edits{own, to}.resize))
	proxy := proxies{own, workspace.NewEndpoints(views), to}
	mux.Handle(tunnel.ProxyPattern, tunnel.Handler(proxy.serve))
	mux.Handle(tunnel.EndpointPattern, tunnel.Handler(proxy.probe))
	mux.Handle("GET "+tunnel.MetricsPath, tunnel.Handler(metrics{own, to}.probe))
	mux.Handle("GET "+tunnel.PodMetricsPath, tunnel.Handler(metrics{own, to}.list))
}

// pods finds the workspace's.
type pods struct {
	resources *workspace.Resources
	lineage   *workspace.Lineage
	target    string
}

// pod is one in the cluster, and the original or mirror that stands for it.
type pod struct {
	workspace.Relative
	upstream *watch.Object
}

// find gives the caches a moment: the gateway has just read kcp, and a tunnel opens before they are filled.
func (p pods) find(ctx context.Context, asked tunnel.PodRequest) (found pod, _ error) {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, cacheLag, true, func(ctx context.Context) (bool, error) {
		found = p.own(ctx, asked.Namespace, asked.Name)
		return found.upstream != nil && found.upstream.UID == asked.UID, nil
	})
	if err != nil {
		return pod{}, tunnel.Refusal(http.StatusNotFound, metav1.StatusReasonNotFound,
			fmt.Sprintf("the cluster %s has no Pod %s/%s of this workspace", p.target, asked.Namespace, asked.Name))
	}
	return found, nil
}

// own returns the zero pod unless the one of that name is known to be the workspace's.
func (p pods) own(ctx context.Context, namespace, name string) (found pod) {
	if found.Resource = p.resources.Get(kinds.Pods); found.Resource != nil {
		found.Object, found.upstream, _ = p.lineage.Own(ctx, found.Resource, namespace, name)
	}
	return found
}

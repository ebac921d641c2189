package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/discovery"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

var versionPath = regexp.MustCompile(`^(/clusters/[^/]+)?/version/?$`)

const (
	// versionMemory is how long the version that an agent has given still counts, for callers who may not read SyncTargets.
	versionMemory = 24 * time.Hour
	maxVersions   = 8192
	// maxVersionText bounds what an agent can make the gateway remember.
	maxVersionText = 256
)

// versions answers with a version of Kubernetes that is no newer than that of any cluster of the workspace.
type versions struct {
	next http.Handler
	locator
	// heard has the version that each agent last gave, by its agentID.
	heard *cache.LRUExpireCache
}

func (h versions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := versionPath.FindStringSubmatch(r.URL.Path)
	if path == nil || r.Method != http.MethodGet {
		h.next.ServeHTTP(w, r)
		return
	}
	amend(h.kcp.proxy(), func(body []byte) (any, error) {
		var kcp version.Info
		err := json.Unmarshal(body, &kcp)
		return discovery.Oldest(kcp, h.ofClusters(r, path[1])), err
	}).ServeHTTP(w, r)
}

// ofClusters goes by the SyncTargets, which have the version also while an agent is away. A team that has only its own
// namespaces may not read those, and gets the agents' word.
func (h versions) ofClusters(r *http.Request, workspace string) (found []string) {
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return nil
	}
	var targets struct{ Items []api.SyncTarget }
	if err := c.read(r.Context(), catalog.VersionPath(api.GroupVersion)+"/"+api.SyncTargets.Resource, &targets); err == nil {
		for _, target := range targets.Items {
			found = append(found, target.Status.KubernetesVersion)
		}
		return found
	}
	if c, err = c.asMember(r.Context()); err != nil {
		return nil
	}
	h.askAgents(r.Context(), c.workspace)
	for _, id := range h.heard.Keys() {
		if id.(agentID).workspace != c.workspace {
			continue
		}
		if text, known := h.heard.Get(id); known {
			found = append(found, text.(string))
		}
	}
	return found
}

func (h versions) askAgents(ctx context.Context, workspace logicalcluster.Name) {
	ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
	defer cancel()
	answers, failures := everyAgent(h.tunnels.of(workspace), func(t *tunnel.Tunnel) (tunnel.ClusterVersion, error) { return t.ClusterVersion(ctx) })
	for i, v := range answers {
		if failures[i] == nil && len(v.Target)+len(v.GitVersion) <= maxVersionText {
			h.heard.Add(agentID{workspace, v.Target}, v.GitVersion, versionMemory)
		}
	}
}

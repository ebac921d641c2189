package tunnel

import (
	"context"
	"net/http"
)

// VersionPath answers with a ClusterVersion.
const VersionPath = "/version"

// ClusterVersion is the version of Kubernetes in one cluster.
type ClusterVersion struct {
	Target     string `json:"target"`
	GitVersion string `json:"gitVersion"`
}

// ClusterVersion asks the agent.
func (t *Tunnel) ClusterVersion(ctx context.Context) (v ClusterVersion, _ error) {
	err := t.Ask(ctx, http.MethodGet, agentURL(VersionPath, ""), nil, &v)
	return v, err
}

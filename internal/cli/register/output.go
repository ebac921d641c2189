package register

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// manifests returns the objects for the workspaces. The agent's own come before them, unless the chart makes those or the
// request only adds workspaces.
func (r *registrar) manifests(needs rights.Needs, workspaces []*upstream) (_ []byte, err error) {
	var objects []*unstructured.Unstructured
	if r.printsAgent() {
		if objects, err = r.agent.Objects(needs); err != nil {
			return nil, err
		}
	}
	for _, w := range workspaces {
		if w.Charted {
			continue
		}
		own, err := r.agent.WorkspaceObjects(w.Credential, w.mapper)
		if err != nil {
			return nil, err
		}
		objects = append(objects, own...)
	}
	return install.YAML(objects)
}

func (r *registrar) printsAgent() bool { return !r.request.Add && !r.installed.Charted }

// chartValues returns what the chart needs, beside its other values, to serve these workspaces.
func chartValues(workspaces []*upstream) ([]byte, error) {
	byOrigin := map[string]config.ChartWorkspace{}
	for _, w := range workspaces {
		byOrigin[w.Origin] = config.ChartWorkspace{LogicalCluster: w.LogicalCluster, Kubeconfig: w.Kubeconfig, RegisteredAt: w.RegisteredAt}
	}
	return yaml.Marshal(map[string]map[string]config.ChartWorkspace{"workspaces": byOrigin})
}

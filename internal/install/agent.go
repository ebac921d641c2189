package install

import (
	"path"
	"slices"

	"github.com/kcp-syncer/syncer/internal/config"
)

// Where the agent's Pod has its credentials, and the names of the files in its ConfigMap.
const (
	credentialsDir = "/var/run/kcp-syncer" //nolint:gosec // A folder, not a credential.
	// SettingsFile is the agent's config file.
	SettingsFile   = "config.yaml"
	workloadCAFile = "workload-ca.crt"
	gatewayCAFile  = "gateway-ca.crt"
)

// Agent is what an operator chooses for one agent in one cluster.
type Agent struct {
	// Options are its settings. Their Workspaces are those that have settings of their own.
	config.Options
	// Image is empty if the chart's values have it.
	Image      string
	NameServer bool
	// WorkloadCA and GatewayCA stand for the files that Options would name.
	WorkloadCA, GatewayCA []byte
}

// Policy returns the settings that the workspace with this origin has of its own, without a way to reach it.
func (a *Agent) Policy(origin string) config.Workspace {
	i := slices.IndexFunc(a.Workspaces, isFor(origin))
	if i < 0 {
		return config.Workspace{}
	}
	policy := a.Workspaces[i]
	policy.Kubeconfig, policy.Context, policy.Path = "", "", ""
	return policy
}

// SetPolicy gives the workspace with this origin settings of its own, in place of any that it had.
func (a *Agent) SetPolicy(origin string, policy config.Workspace) {
	policy.Kubeconfig = path.Join(credentialsDir, WorkspaceName(origin))
	others := slices.DeleteFunc(slices.Clone(a.Workspaces), isFor(origin))
	a.Workspaces = append(others, policy)
}

func isFor(origin string) func(config.Workspace) bool {
	return func(w config.Workspace) bool { return path.Base(w.Kubeconfig) == WorkspaceName(origin) }
}

// ConfigFiles returns the data of the agent's ConfigMap. The config file lacks the settings that the Pod's arguments
// give, and the paths that only this machine has.
func (a *Agent) ConfigFiles() (map[string]string, error) {
	files := map[string]string{}
	o := a.Options
	o.FromKubeconfig, o.FromContext, o.FromCluster, o.ToKubeconfig, o.ToContext = nil, "", "", "", ""
	o.LeaderElect, o.CredentialsDir, o.Listen = false, "", ""
	o.WorkloadCAFile, o.GatewayCAFile = "", ""
	if len(a.WorkloadCA) > 0 {
		o.WorkloadCAFile = workloadCAFile
		files[workloadCAFile] = string(a.WorkloadCA)
	}
	if len(a.GatewayCA) > 0 && o.Gateway != "" {
		o.GatewayCAFile = gatewayCAFile
		files[gatewayCAFile] = string(a.GatewayCA)
	}
	settings, err := o.Encode()
	files[SettingsFile] = string(settings)
	return files, err
}

// HasNameServer reports whether a name server is installed. Namespaces that keep their names need none.
func (a *Agent) HasNameServer() bool {
	return a.NameServer && a.NamespaceMapping != config.MappingSame
}

package install

import (
	"path"
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// Where the agent's Pod has its files.
const (
	credentialsDir = "/var/run/kcp-syncer" //nolint:gosec // A folder, not a credential.
	settingsDir    = "/etc/kcp-syncer"
	settingsKey    = "config.yaml"
	workloadCAKey  = "workload-ca.crt"
	gatewayCAKey   = "gateway-ca.crt"
)

// HasPolicy reports whether the workspace has settings of its own, which the agent's ConfigMap must then hold.
func (w Workspace) HasPolicy() bool { return !reflect.ValueOf(w.Policy).IsZero() }

// settings returns the agent's config file, without what the Pod's arguments set or only this machine has.
func (i Installation) settings() (*corev1.ConfigMap, error) {
	o, data := i.Options, map[string]string{}
	o.FromKubeconfig, o.FromContext, o.FromCluster, o.ToKubeconfig, o.ToContext = nil, "", "", "", ""
	o.LeaderElect, o.CredentialsDir, o.Listen, o.Workspaces = false, "", "", nil
	for _, w := range i.Workspaces {
		if w.HasPolicy() {
			w.Policy.Kubeconfig = path.Join(credentialsDir, WorkspaceName(w.Origin))
			o.Workspaces = append(o.Workspaces, w.Policy)
		}
	}
	if o.WorkloadCAFile != "" {
		o.WorkloadCAFile, data[workloadCAKey] = workloadCAKey, string(i.WorkloadCA)
	}
	if o.GatewayCAFile != "" {
		o.GatewayCAFile, data[gatewayCAKey] = gatewayCAKey, string(i.GatewayCA)
	}
	file, err := o.Encode()
	data[settingsKey] = string(file)
	return &corev1.ConfigMap{ObjectMeta: i.meta(), Data: data}, err
}

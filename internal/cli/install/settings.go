package install

import (
	"path"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SettingsKey is that of the config file in the agent's ConfigMap.
const SettingsKey = "config.yaml"

// Where the agent's Pod has its files.
const (
	credentialsDir = "/var/run/kcp-syncer" //nolint:gosec // A folder, not a credential.
	settingsDir    = "/etc/kcp-syncer"
	workloadCAKey  = "workload-ca.crt"
	gatewayCAKey   = "gateway-ca.crt"
)

// HasPolicy reports whether the workspace has settings of its own, which the agent's ConfigMap must then hold.
func (w Workspace) HasPolicy() bool { return !reflect.ValueOf(w.Policy).IsZero() }

// settings returns the agent's config file, without what the Pod's arguments set or only this machine has.
func (i Installation) settings() (*corev1.ConfigMap, error) {
	o, data := i.Options, map[string]string{}
	o.FromKubeconfig, o.FromContext, o.FromCluster, o.ToKubeconfig, o.ToContext = nil, "", "", "", ""
	o.LeaderElect, o.CredentialsDir, o.Listen, o.Workspaces = false, "", "", slices.Clone(i.Idle)
	for _, w := range i.Workspaces {
		if w.HasPolicy() {
			w.Policy.Kubeconfig = path.Join(credentialsDir, WorkspaceName(w.Origin))
			o.Workspaces = append(o.Workspaces, w.Policy)
		}
	}
	o.WorkloadCAFile, o.GatewayCAFile = "", ""
	if len(i.WorkloadCA) > 0 {
		o.WorkloadCAFile, data[workloadCAKey] = workloadCAKey, string(i.WorkloadCA)
	}
	if len(i.GatewayCA) > 0 && o.Gateway != "" {
		o.GatewayCAFile, data[gatewayCAKey] = gatewayCAKey, string(i.GatewayCA)
	}
	file, err := o.Encode()
	data[SettingsKey] = string(file)
	meta := i.meta()
	meta.Annotations = map[string]string{AnnotationDNSImage: i.DNSImage}
	return &corev1.ConfigMap{ObjectMeta: meta, Data: data}, err
}

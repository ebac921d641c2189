package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags binds a flag to each setting that has one. The values in o become the flags' defaults.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.ConfigFile, "config", o.ConfigFile, "Read settings from this YAML or JSON `FILE`. Flags that you give win over the file.")
	o.addServerFlags(fs)
	o.addWorkloadFlags(fs)
	o.addLimitFlags(fs)
	o.addInstallationFlags(fs)
}

func (o *Options) addServerFlags(fs *pflag.FlagSet) {
	fs.StringArrayVar(&o.FromKubeconfig, "from-kubeconfig", o.FromKubeconfig,
		"The `PATH` of a kubeconfig for one kcp workspace, or of a folder of such kubeconfigs. Repeatable.")
	fs.StringVar(&o.FromContext, "from-context", o.FromContext,
		"The `NAME` of the context to use in a single --from-kubeconfig.")
	fs.StringVar(&o.FromCluster, "from-cluster", o.FromCluster,
		"The `WORKSPACE` to serve, such as root:team, in place of the one in a single --from-kubeconfig.")
	fs.StringVar(&o.ToKubeconfig, "to-kubeconfig", o.ToKubeconfig,
		"The kubeconfig `FILE` of the cluster. Without it, the Pod's ServiceAccount is tried, then $KUBECONFIG, then ~/.kube/config.")
	fs.StringVar(&o.ToContext, "to-context", o.ToContext,
		"The `NAME` of the context to use in the cluster's kubeconfig.")
	fs.StringVar(&o.SyncTargetName, "sync-target-name", o.SyncTargetName,
		"The `NAME` by which workspaces place objects on this cluster. It must be a DNS label.")
	fs.StringToStringVar(&o.Labels, "labels", o.Labels,
		"Give the SyncTarget these `KEY=VALUE` labels, by which Placements can select it.")
}

func (o *Options) addWorkloadFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&o.Resources, "resources", o.Resources,
		"The comma-separated `LIST` of resources to sync, in any spelling that kubectl takes. It replaces the default list.")
	fs.StringSliceVar(&o.ServeOnly, "serve-only", o.ServeOnly,
		"The `LIST` of resources whose APIs exist in the workspace for controllers to use, but do not sync.")
	fs.StringSliceVar(&o.Mirror, "mirror", o.Mirror,
		"The `LIST` of resources whose objects appear in the workspace when a synced workload makes them. An empty list mirrors nothing.")
	fs.StringSliceVar(&o.Show, "show", o.Show,
		"The `LIST` of cluster-scoped resources whose objects appear in the workspace, read-only.")
	fs.BoolVar(&o.ClusterAdmission, "cluster-admission", o.ClusterAdmission,
		"Make kcp refuse a write that the cluster would refuse. This needs a gateway with --webhook-listen.")
	fs.StringSliceVar(&o.EndpointRanges, "endpoint-ranges", o.EndpointRanges,
		"The `LIST` of CIDRs that Endpoints and EndpointSlices may name, besides the addresses of the workspace's own Pods.")
	fs.Var(podSpecPathFlag{&o.Kinds}, "pod-spec-path",
		"Sync RESOURCE too, and rewrite the PodSpecs at the JSONPath PATH in its objects. Repeatable, also for one resource.")
	fs.StringVar(&o.NamespaceMapping, "namespace-mapping", o.NamespaceMapping,
		"The `MODE` of naming namespaces in the cluster: suffix (shop-1a2b3c4d), or same (shop), which allows only one workspace.")
	fs.StringVar(&o.PodSecurityLevel, "pod-security-level", o.PodSecurityLevel,
		"The Pod Security `LEVEL` of the namespaces that the agent makes: privileged, baseline or restricted.")
	fs.StringVar(&o.WorkloadServer, "workload-server", o.WorkloadServer,
		"The https `URL` at which Pods reach kcp. It defaults to the address that the agent uses.")
	fs.StringVar(&o.WorkloadCAFile, "workload-ca-file", o.WorkloadCAFile,
		"The PEM `FILE` with the CA by which Pods verify kcp. It defaults to what the agent trusts for that address.")
	fs.DurationVar(&o.TokenLifetime.Duration, "token-lifetime", o.TokenLifetime.Duration,
		"The lifetime of Pods' tokens, at least 10m. A token is renewed before half of its lifetime has passed.")
}

func (o *Options) addLimitFlags(fs *pflag.FlagSet) {
	fs.DurationVar(&o.OrphanGrace.Duration, "orphan-grace", o.OrphanGrace.Duration,
		"How long to keep a copy whose original has vanished without being deleted.")
	fs.IntVar(&o.OrphanLimit, "orphan-limit", o.OrphanLimit,
		"If more copies than this have lost their originals in one workspace, delete none and wait for the operator.")
	fs.Float32Var(&o.QPS, "qps", o.QPS,
		"The limit on requests per second to each workspace and to the cluster. Zero lifts the limit.")
	fs.IntVar(&o.Burst, "burst", o.Burst,
		"How many requests may go at once before --qps applies.")
	fs.IntVar(&o.Workers, "workers", o.Workers,
		"How many objects of one workspace are synced at the same time.")
}

// podSpecPathFlag collects RESOURCE=PATH pairs. pflag's own map and list types would split a JSONPath at
// its commas.
type podSpecPathFlag struct{ kinds *[]Kind }

func (f podSpecPathFlag) Type() string { return "RESOURCE=PATH" }

func (f podSpecPathFlag) Set(value string) error {
	resource, path, _ := strings.Cut(value, "=")
	resource, path = strings.TrimSpace(resource), strings.TrimSpace(path)
	if resource == "" || path == "" {
		return errors.New("write RESOURCE=PATH, such as rollouts.argoproj.io=spec.template.spec")
	}
	*f.kinds = addPodSpecPaths(*f.kinds, resource, path)
	return nil
}

func addPodSpecPaths(kinds []Kind, resource string, paths ...string) []Kind {
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Resource == resource })
	if i < 0 {
		return append(kinds, Kind{Resource: resource, PodSpecPaths: paths})
	}
	for _, path := range paths {
		if !slices.Contains(kinds[i].PodSpecPaths, path) {
			kinds[i].PodSpecPaths = append(kinds[i].PodSpecPaths, path)
		}
	}
	return kinds
}

func (f podSpecPathFlag) String() string {
	var pairs []string
	for _, kind := range *f.kinds {
		for _, path := range kind.PodSpecPaths {
			pairs = append(pairs, kind.Resource+"="+path)
		}
	}
	return strings.Join(pairs, " ")
}

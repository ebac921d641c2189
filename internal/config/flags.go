package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags binds a flag to each setting that has one. The values in o become the flags' defaults.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.ConfigFile, "config", o.ConfigFile, "YAML `FILE` with any of these settings, and more; flags win over it")
	o.addServerFlags(fs)
	o.addWorkloadFlags(fs)
	o.addLimitFlags(fs)
	o.addInstallationFlags(fs)
}

func (o *Options) addServerFlags(fs *pflag.FlagSet) {
	fs.StringArrayVar(&o.FromKubeconfig, "from-kubeconfig", o.FromKubeconfig,
		"`PATH` of a kubeconfig for one kcp workspace, or of a folder of them; repeatable")
	fs.StringVar(&o.FromContext, "from-context", o.FromContext,
		"`NAME` of the context to use in a single --from-kubeconfig")
	fs.StringVar(&o.FromCluster, "from-cluster", o.FromCluster,
		"`WORKSPACE` to serve, such as root:team, in place of the one in a single --from-kubeconfig")
	fs.StringVar(&o.ToKubeconfig, "to-kubeconfig", o.ToKubeconfig,
		"kubeconfig `FILE` of the cluster (default in-cluster, then $KUBECONFIG, then ~/.kube/config)")
	fs.StringVar(&o.ToContext, "to-context", o.ToContext,
		"`NAME` of the context to use in the cluster's kubeconfig")
	fs.StringVar(&o.SyncTargetName, "sync-target-name", o.SyncTargetName,
		"`NAME` by which workspaces place objects on this cluster, a DNS label")
	fs.StringToStringVar(&o.Labels, "labels", o.Labels,
		"`KEY=VALUE` pairs that the SyncTarget gets, for Placements to select it by")
}

func (o *Options) addWorkloadFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&o.Resources, "resources", o.Resources,
		"comma-separated `LIST` of the resources to sync")
	fs.StringSliceVar(&o.ServeOnly, "serve-only", o.ServeOnly,
		"`LIST` of resources that exist upstream for controllers to read, and do not sync")
	fs.StringSliceVar(&o.Mirror, "mirror", o.Mirror,
		"`LIST` of resources to show upstream where synced workloads make them")
	fs.StringSliceVar(&o.Show, "show", o.Show,
		"`LIST` of cluster-scoped resources whose objects appear upstream, read-only")
	fs.BoolVar(&o.ClusterAdmission, "cluster-admission", o.ClusterAdmission,
		"refuse a write to kcp that the cluster would refuse; needs a gateway with --webhook-listen")
	fs.StringSliceVar(&o.EndpointRanges, "endpoint-ranges", o.EndpointRanges,
		"`LIST` of the CIDRs that Endpoints and EndpointSlices may name, besides the workspace's own Pods")
	fs.Var(podSpecPathFlag{&o.Kinds}, "pod-spec-path",
		"sync RESOURCE too, and rewrite the PodSpecs at this JSONPath in it; repeatable")
	fs.StringVar(&o.NamespaceMapping, "namespace-mapping", o.NamespaceMapping,
		"`MODE` of naming the cluster's namespaces: suffix (shop-1a2b3c4d) or same (shop)")
	fs.StringVar(&o.PodSecurityLevel, "pod-security-level", o.PodSecurityLevel,
		"`LEVEL` enforced in the namespaces that the agent makes: privileged, baseline or restricted")
	fs.StringVar(&o.WorkloadServer, "workload-server", o.WorkloadServer,
		"https `URL` at which Pods reach kcp (default the agent's own)")
	fs.StringVar(&o.WorkloadCAFile, "workload-ca-file", o.WorkloadCAFile,
		"PEM `FILE` with the CA by which Pods verify kcp (default the agent's own)")
	fs.DurationVar(&o.TokenLifetime.Duration, "token-lifetime", o.TokenLifetime.Duration,
		"lifetime of Pods' tokens, at least 10m; they are renewed at half of it")
}

func (o *Options) addLimitFlags(fs *pflag.FlagSet) {
	fs.DurationVar(&o.OrphanGrace.Duration, "orphan-grace", o.OrphanGrace.Duration,
		"how long to keep a copy whose original vanished without being deleted")
	fs.IntVar(&o.OrphanLimit, "orphan-limit", o.OrphanLimit,
		"with more such copies than this in a workspace, delete none and wait for the operator")
	fs.Float32Var(&o.QPS, "qps", o.QPS,
		"requests a second to each workspace and to the cluster; 0 for no limit")
	fs.IntVar(&o.Burst, "burst", o.Burst,
		"requests that may go at once before --qps applies")
	fs.IntVar(&o.Workers, "workers", o.Workers,
		"objects synced at the same time")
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

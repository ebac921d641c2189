package installed

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/config"
)

// These were the defaults of the first release. Its register wrote them out, although nobody had chosen them.
const formerDNSImage = "coredns/coredns:1.12.1"

var (
	formerResources = []string{
		"deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps", "jobs.batch", "cronjobs.batch", "pods", "services",
		"ingresses.networking.k8s.io", "networkpolicies.networking.k8s.io", "persistentvolumeclaims", "horizontalpodautoscalers.autoscaling",
		"poddisruptionbudgets.policy",
	}
	formerServeOnly = []string{
		"limitranges", "endpoints", "nodes", "ingressclasses.networking.k8s.io", "storageclasses.storage.k8s.io", "priorityclasses.scheduling.k8s.io",
	}
	formerMirror = []string{"pods", "replicasets.apps", "jobs.batch", "persistentvolumeclaims", "endpointslices.discovery.k8s.io", "events"}
)

// FollowDefaults makes each list that is an earlier release's default this release's.
func FollowDefaults(o *config.Options) {
	defaults := config.Default()
	if slices.Equal(o.Resources, formerResources) {
		o.Resources = defaults.Resources
	}
	if slices.Equal(o.ServeOnly, formerServeOnly) {
		o.ServeOnly = defaults.ServeOnly
	}
	if slices.Equal(o.Mirror, formerMirror) {
		o.Mirror = defaults.Mirror
	}
}

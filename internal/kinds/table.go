package kinds

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// The resources that the loop needs for itself, spelled as schema.GroupResource prints them.
const (
	ConfigMaps      = "configmaps"
	Secrets         = "secrets"
	Claims          = "persistentvolumeclaims"
	ServiceAccounts = "serviceaccounts"
	Namespaces      = "namespaces"
)

var template = paths("spec.template.spec")

var builtin = map[string]Kind{
	"pods": {
		PodSpecs: paths("spec"), IsPod: true, RunOnce: true,
		Owned: []Owned{{Path: "spec.nodeName"}},
		// Admission works these out anew, and refuses an exported Pod whose values differ.
		Dropped: []Dropped{{Path: "spec.priority"}, {Path: "spec.overhead"}, {Path: "spec.ephemeralContainers"}},
		Grows:   "spec.tolerations",
	},
	"replicationcontrollers": {PodSpecs: template},
	"replicasets.apps":       {PodSpecs: template, Revision: true},
	"deployments.apps": {
		PodSpecs:    template,
		Dropped:     []Dropped{{Path: "spec.strategy.rollingUpdate", When: typeIs("Recreate")}},
		DroppedKeys: []string{"deployment.kubernetes.io/"},
	},
	"daemonsets.apps": {
		PodSpecs:    template,
		Dropped:     []Dropped{{Path: "spec.updateStrategy.rollingUpdate", When: typeIs("OnDelete")}},
		DroppedKeys: []string{"deprecated.daemonset.template.generation"},
	},
	"statefulsets.apps": {
		PodSpecs: template,
		Dropped: []Dropped{
			{Path: "spec.updateStrategy.rollingUpdate", When: typeIs("OnDelete")},
			// With a policy of Delete, a move or a sweep would take the data along.
			{Path: "spec.persistentVolumeClaimRetentionPolicy"},
			{Path: "spec.volumeClaimTemplates[*].status"},
			{Path: "spec.volumeClaimTemplates[*].spec.volumeName"},
		},
		NamespaceNames: []field.Path{"spec.volumeClaimTemplates[*].spec.dataSourceRef.namespace"},
		ClaimTemplates: "spec.volumeClaimTemplates[*].metadata.name",
	},
	"jobs.batch": {
		PodSpecs: template, RunOnce: true, TTL: "spec.ttlSecondsAfterFinished",
		Owned: []Owned{{Path: "spec.selector", Chosen: manualSelector}},
		Dropped: []Dropped{
			{Path: "spec.ttlSecondsAfterFinished"},
			{Path: "spec.backoffLimit", When: perIndex},
		},
		SelectorLabels: func(job map[string]any) []string {
			if manualSelector(job, nil) {
				return nil
			}
			return []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}
		},
		DroppedKeys: []string{"batch.kubernetes.io/job-tracking"},
	},
	"cronjobs.batch": {PodSpecs: paths("spec.jobTemplate.spec.template.spec")},
	"services": {
		Owned: []Owned{
			{Path: "spec.clusterIP", Chosen: func(_ map[string]any, ip any) bool { return ip == "None" }},
			{Path: "spec.clusterIPs", Chosen: headless},
			{Path: "spec.ports[*].nodePort", Chosen: anyPort},
			{Path: "spec.healthCheckNodePort", Chosen: anyPort},
		},
		Refused: map[field.Path]string{"spec.externalIPs": "it would draw traffic that is meant for any address; use type LoadBalancer or NodePort"},
	},
	"ingresses.networking.k8s.io": {SecretNames: []field.Path{"spec.tls[*].secretName"}},
	"networkpolicies.networking.k8s.io": {
		Egress:             "spec.egress",
		Peers:              []field.Path{"spec.ingress[*].from", "spec.egress[*].to"},
		NamespaceSelectors: []field.Path{"spec.ingress[*].from[*].namespaceSelector", "spec.egress[*].to[*].namespaceSelector"},
	},
	"endpointslices.discovery.k8s.io": {ObjectReferences: []field.Path{"endpoints[*].targetRef"}},
	Claims: {
		Role: Claim,
		// Naming a volume would let a workspace bind one that was meant for another.
		Owned:          []Owned{{Path: "spec.volumeName"}},
		DroppedKeys:    []string{"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner"},
		NamespaceNames: []field.Path{"spec.dataSourceRef.namespace"},
	},
	ConfigMaps: {Role: Dependency},
	Secrets: {
		Role: Dependency, Confidential: "data",
		// The cluster would fill a Secret of this type with a token of its own.
		Dropped:     []Dropped{{Path: "type", When: typeIs("kubernetes.io/service-account-token")}},
		DroppedKeys: []string{"kubernetes.io/service-account.", "kubernetes.io/legacy-token-"},
	},

	"rollouts.argoproj.io":         {PodSpecs: template},
	"clonesets.apps.kruise.io":     {PodSpecs: template},
	"services.serving.knative.dev": {PodSpecs: template},
	"rayclusters.ray.io":           {PodSpecs: paths("spec.headGroupSpec.template.spec", "spec.workerGroupSpecs[*].template.spec")},
	"rayjobs.ray.io": {PodSpecs: paths(
		"spec.rayClusterSpec.headGroupSpec.template.spec",
		"spec.rayClusterSpec.workerGroupSpecs[*].template.spec",
		"spec.submitterPodTemplate.spec",
	)},
	"jobsets.jobset.x-k8s.io": {PodSpecs: paths("spec.replicatedJobs[*].template.spec.template.spec")},
	"leaderworkersets.leaderworkerset.x-k8s.io": {PodSpecs: paths(
		"spec.leaderWorkerTemplate.leaderTemplate.spec",
		"spec.leaderWorkerTemplate.workerTemplate.spec",
	)},
	"pytorchjobs.kubeflow.org":               {PodSpecs: paths("spec.pytorchReplicaSpecs.*.template.spec")},
	"mpijobs.kubeflow.org":                   {PodSpecs: paths("spec.mpiReplicaSpecs.*.template.spec")},
	"jobs.batch.volcano.sh":                  {PodSpecs: paths("spec.tasks[*].template.spec")},
	"scaledjobs.keda.sh":                     {PodSpecs: paths("spec.jobTargetRef.template.spec")},
	"sparkapplications.sparkoperator.k8s.io": {PodSpecs: paths("spec.driver.template.spec", "spec.executor.template.spec")},
}

func paths(texts ...string) []podspec.Path {
	parsed := make([]podspec.Path, len(texts))
	for i, text := range texts {
		parsed[i] = podspec.MustParsePath(text)
	}
	return parsed
}

func typeIs(name string) func(_, parent map[string]any) bool {
	return func(_, parent map[string]any) bool { return parent["type"] == name }
}

// perIndex recognises the schema's default of backoffLimit where Kubernetes would have set no limit.
func perIndex(_, spec map[string]any) bool {
	return spec["backoffLimitPerIndex"] != nil && spec["backoffLimit"] == int64(6)
}

func manualSelector(job map[string]any, _ any) bool {
	return field.Path("spec.manualSelector").Get(job) == true
}

func headless(_ map[string]any, value any) bool {
	ips, _ := value.([]any)
	return slices.Contains(ips, any("None"))
}

func anyPort(_ map[string]any, port any) bool { return port != int64(0) }

package kinds

import (
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// The resources that the loop needs for itself, spelled as schema.GroupResource prints them.
const (
	ConfigMaps      = "configmaps"
	Secrets         = "secrets"
	Claims          = "persistentvolumeclaims"
	ServiceAccounts = "serviceaccounts"
	Namespaces      = "namespaces"
	Nodes           = "nodes"
	Pods            = "pods"
	Jobs            = "jobs.batch"
	Services        = "services"
	Endpoints       = "endpoints"
	EndpointSlices  = "endpointslices.discovery.k8s.io"

	ResourceQuotas         = "resourcequotas"
	ResourceClaimTemplates = "resourceclaimtemplates.resource.k8s.io"
)

var template = paths("spec.template.spec")

// restarted is what "kubectl rollout restart" sets, which the cluster's operator may run on a copy too.
var restarted = []field.Path{"spec.template.metadata.annotations.'kubectl.kubernetes.io/restartedAt'"}

// PodKind and ClaimKind describe the Pods and claims that the cluster's controllers make.
var PodKind, ClaimKind = builtin[Pods], builtin[Claims]

// AlwaysSynced reports whether a resource is one that every workspace serves, and that syncs whatever the settings say.
func AlwaysSynced(resource string) bool { return resource == ConfigMaps || resource == Secrets }

// RoleOf is short for that field of a resource's Kind, which no setting changes.
func RoleOf(resource string) Role { return builtin[resource].Role }

// Governs is short for that field of a resource's Kind, which no setting changes.
func Governs(resource string) bool { return builtin[resource].Governs }

// HasData reports whether a resource's objects are claims, or can make some.
func HasData(resource string) bool {
	return builtin[resource].Role == Claim || builtin[resource].ClaimTemplates != ""
}

// queued returns the fields by which a queue such as Kueue starts an object, and steers the Pods of its PodSpecs.
func queued(suspend field.Path, podSpecs ...field.Path) []field.Path {
	fields := []field.Path{suspend}
	for _, spec := range podSpecs {
		fields = append(fields, spec+".nodeSelector", spec+".affinity", spec+".tolerations", spec+".schedulingGates")
	}
	return fields
}

// jobUIDs returns the labels by which a Job knows its Pods, in some maps of labels.
func jobUIDs(labels ...field.Path) (fields []field.Path) {
	for _, path := range labels {
		fields = append(fields, path+".controller-uid", path+".'batch.kubernetes.io/controller-uid'")
	}
	return fields
}

var builtin = map[string]Kind{
	Pods: {
		PodSpecs: paths("spec"), IsPod: true, RunOnce: true,
		Owned: []Owned{{Path: "spec.nodeName", Chosen: anyValue}, {Path: "spec.ephemeralContainers"}},
		Fixed: []field.Path{"spec.priority", "spec.overhead"},
		Grows: "spec.tolerations", UIDFields: jobUIDs("metadata.labels"),
		Shared: []field.Path{
			"spec.schedulingGates", "spec.nodeSelector", "spec.affinity", "spec.containers[*].resources", "spec.initContainers[*].resources",
			// Every Pod has these by default, and admission in many clusters changes them.
			"spec.schedulerName", "spec.enableServiceLinks", "spec.containers[*].imagePullPolicy", "spec.initContainers[*].imagePullPolicy",
		},
		Finalizers: []string{"batch.kubernetes.io/job-tracking"},
		Editable: []field.Path{
			"spec.containers[*].image", "spec.initContainers[*].image", "spec.activeDeadlineSeconds", "spec.tolerations", "spec.schedulingGates",
		},
		Adopters: []string{"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"},
	},
	"replicationcontrollers":   {PodSpecs: template},
	"replicasets.apps":         {PodSpecs: template, Revision: true, Editable: []field.Path{"spec.replicas"}, Adopters: []string{"Deployment"}},
	"controllerrevisions.apps": {PodSpecs: paths("data.spec.template.spec"), Revision: true},
	"deployments.apps": {
		PodSpecs:    template,
		Shared:      restarted,
		Dropped:     []Dropped{{Path: "spec.strategy.rollingUpdate", When: typeIs("Recreate")}},
		DroppedKeys: []string{"deployment.kubernetes.io/"},
		Shown:       "deployment.kubernetes.io/revision",
		Surges:      surges,
	},
	"daemonsets.apps": {
		PodSpecs:    template,
		Shared:      restarted,
		Dropped:     []Dropped{{Path: "spec.updateStrategy.rollingUpdate", When: typeIs("OnDelete")}},
		DroppedKeys: []string{"deprecated.daemonset.template.generation"},
	},
	"statefulsets.apps": {
		PodSpecs: template,
		Shared:   restarted,
		Dropped: []Dropped{
			{Path: "spec.updateStrategy.rollingUpdate", When: typeIs("OnDelete")},
			// With whenDeleted in the cluster, a move or a sweep would take the data along.
			{Path: "spec.persistentVolumeClaimRetentionPolicy", When: retainsWhenScaled},
			{Path: "spec.persistentVolumeClaimRetentionPolicy.whenDeleted"},
			{Path: "spec.volumeClaimTemplates[*].status"},
		},
		Fixed:          []field.Path{"spec.volumeClaimTemplates[*].spec.volumeName"},
		NamespaceNames: []field.Path{"spec.volumeClaimTemplates[*].spec.dataSourceRef.namespace"},
		ClaimTemplates: "spec.volumeClaimTemplates[*].metadata.name",
		Subdomain:      "spec.serviceName",
		Shown:          api.AnnotationHostsFile,
	},
	Jobs: {
		PodSpecs: template, RunOnce: true, TTL: "spec.ttlSecondsAfterFinished", Parallelism: "spec.parallelism",
		Owned:   []Owned{{Path: "spec.selector", Chosen: manualSelector}},
		Awaited: func(job map[string]any) bool { return field.Path("spec.selector").Get(job) == nil },
		Shared:  append(queued("spec.suspend", "spec.template.spec"), "spec.parallelism", "spec.completions"),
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
		UIDFields:   jobUIDs("metadata.labels", "spec.selector.matchLabels", "spec.template.metadata.labels"),
		DroppedKeys: []string{"batch.kubernetes.io/job-tracking"},
		Editable:    []field.Path{"spec.suspend", "spec.parallelism", "spec.activeDeadlineSeconds", "spec.ttlSecondsAfterFinished"},
	},
	"cronjobs.batch":                       {PodSpecs: paths("spec.jobTemplate.spec.template.spec"), Single: true, StatusReferences: "active"},
	"horizontalpodautoscalers.autoscaling": {Autoscales: true},
	"poddisruptionbudgets.policy":          {Budget: true},
	"scaledobjects.keda.sh":                {Autoscales: true},
	Services: {
		Selector:   "spec.selector",
		Finalizers: []string{"service.kubernetes.io/load-balancer-cleanup"},
		Owned: []Owned{
			{Path: "spec.clusterIP", Chosen: anyValue},
			{Path: "spec.clusterIPs", Chosen: anyValue},
			{Path: "spec.ipFamilies", Chosen: anyValue},
			{Path: "spec.ipFamilyPolicy", Chosen: anyValue},
			{Path: "spec.ports[*].nodePort", Chosen: anyValue},
			{Path: "spec.healthCheckNodePort", Chosen: anyValue},
		},
		Awaited: func(map[string]any) bool { return true },
		Refused: map[field.Path]string{"spec.externalIPs": "it would draw traffic that is meant for any address; use type LoadBalancer or NodePort"},
	},
	"ingresses.networking.k8s.io": {
		SecretNames: []field.Path{"spec.tls[*].secretName"},
		Annotations: map[string]string{
			"nginx.ingress.kubernetes.io/auth-secret":              Secrets,
			"nginx.ingress.kubernetes.io/auth-tls-secret":          Secrets,
			"nginx.ingress.kubernetes.io/proxy-ssl-secret":         Secrets,
			"nginx.ingress.kubernetes.io/auth-proxy-set-headers":   ConfigMaps,
			"nginx.ingress.kubernetes.io/custom-headers":           ConfigMaps,
			"nginx.ingress.kubernetes.io/fastcgi-params-configmap": ConfigMaps,
			"nginx.org/basic-auth-secret":                          Secrets,
			"haproxy.org/auth-secret":                              Secrets,
			"haproxy-ingress.github.io/auth-secret":                Secrets,
			"haproxy-ingress.github.io/auth-tls-secret":            Secrets,
		},
	},
	"networkpolicies.networking.k8s.io": {
		Egress:             "spec.egress",
		Peers:              []field.Path{"spec.ingress[*].from", "spec.egress[*].to"},
		NamespaceSelectors: []field.Path{"spec.ingress[*].from[*].namespaceSelector", "spec.egress[*].to[*].namespaceSelector"},
	},
	Endpoints: {
		Namesake:         "Service",
		KeepAddresses:    keepSubsets,
		ObjectReferences: []field.Path{"subsets[*].addresses[*].targetRef", "subsets[*].notReadyAddresses[*].targetRef"},
	},
	EndpointSlices: {ObjectReferences: []field.Path{"endpoints[*].targetRef"}, KeepAddresses: keepEndpoints},
	"limitranges":  {Role: Dependency, Governs: true},
	ResourceQuotas: {
		Role: Dependency, Governs: true, Status: quotaStatus,
		// The cluster has only some of these objects, and the agent's own besides.
		Dropped: []Dropped{
			{Path: "spec.hard.secrets"}, {Path: "spec.hard.count/secrets"}, {Path: "spec.hard.configmaps"}, {Path: "spec.hard.count/configmaps"},
			{Path: "spec.hard.resourcequotas"}, {Path: "spec.hard.count/resourcequotas"}, {Path: "spec.hard.'count/networkpolicies.networking.k8s.io'"},
		},
	},
	Claims: {
		Role:           Claim,
		Owned:          []Owned{{Path: "spec.volumeName", Chosen: anyValue}},
		Shared:         []field.Path{"spec.resources.requests.storage"},
		Finalizers:     []string{"kubernetes.io/pvc-protection"},
		Editable:       []field.Path{"spec.resources.requests.storage", "spec.volumeAttributesClassName"},
		DroppedKeys:    []string{"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner"},
		NamespaceNames: []field.Path{"spec.dataSourceRef.namespace"},
	},
	ResourceClaimTemplates:           {Role: Dependency, Refused: adminAccess("spec.spec")},
	"resourceclaims.resource.k8s.io": {Refused: adminAccess("spec"), Finalizers: []string{"resource.kubernetes.io/delete-protection"}},
	// These tell of what other workspaces run.
	"nodes":             {Dropped: []Dropped{{Path: "status.images"}, {Path: "status.volumesInUse"}, {Path: "status.volumesAttached"}}},
	"persistentvolumes": {BoundTo: "spec.claimRef"},
	ConfigMaps:          {Role: Dependency},
	Secrets: {
		Role: Dependency, Confidential: "data",
		// The cluster would fill a Secret of this type with a token of its own.
		Dropped:     []Dropped{{Path: "type", When: typeIs("kubernetes.io/service-account-token")}},
		DroppedKeys: []string{"kubernetes.io/service-account.", "kubernetes.io/legacy-token-"},
	},

	"rollouts.argoproj.io":         {PodSpecs: template, Shared: []field.Path{"spec.paused", "spec.restartAt"}},
	"clonesets.apps.kruise.io":     {PodSpecs: template},
	"services.serving.knative.dev": {PodSpecs: template},
	"rayclusters.ray.io": {
		PodSpecs: paths("spec.headGroupSpec.template.spec", "spec.workerGroupSpecs[*].template.spec"),
		Shared: append(queued("spec.suspend", "spec.headGroupSpec.template.spec", "spec.workerGroupSpecs[*].template.spec"),
			"spec.workerGroupSpecs[*].replicas", "spec.workerGroupSpecs[*].scaleStrategy"),
	},
	"rayjobs.ray.io": {
		PodSpecs: paths(
			"spec.rayClusterSpec.headGroupSpec.template.spec",
			"spec.rayClusterSpec.workerGroupSpecs[*].template.spec",
			"spec.submitterPodTemplate.spec",
		),
		Shared: queued("spec.suspend", "spec.rayClusterSpec.headGroupSpec.template.spec",
			"spec.rayClusterSpec.workerGroupSpecs[*].template.spec", "spec.submitterPodTemplate.spec"),
	},
	"jobsets.jobset.x-k8s.io": {
		PodSpecs: paths("spec.replicatedJobs[*].template.spec.template.spec"),
		Shared:   queued("spec.suspend", "spec.replicatedJobs[*].template.spec.template.spec"),
	},
	"leaderworkersets.leaderworkerset.x-k8s.io": {PodSpecs: paths(
		"spec.leaderWorkerTemplate.leaderTemplate.spec",
		"spec.leaderWorkerTemplate.workerTemplate.spec",
	)},
	"pytorchjobs.kubeflow.org": {
		PodSpecs: paths("spec.pytorchReplicaSpecs.*.template.spec"),
		Shared:   queued("spec.runPolicy.suspend", "spec.pytorchReplicaSpecs.Master.template.spec", "spec.pytorchReplicaSpecs.Worker.template.spec"),
	},
	"mpijobs.kubeflow.org": {
		PodSpecs: paths("spec.mpiReplicaSpecs.*.template.spec"),
		Shared:   queued("spec.runPolicy.suspend", "spec.mpiReplicaSpecs.Launcher.template.spec", "spec.mpiReplicaSpecs.Worker.template.spec"),
	},
	"jobs.batch.volcano.sh":                  {PodSpecs: paths("spec.tasks[*].template.spec")},
	"scaledjobs.keda.sh":                     {PodSpecs: paths("spec.jobTargetRef.template.spec")},
	"sparkapplications.sparkoperator.k8s.io": {PodSpecs: paths("spec.driver.template.spec", "spec.executor.template.spec"), Shared: queued("spec.suspend")},
}

func paths(texts ...string) []podspec.Path {
	parsed := make([]podspec.Path, len(texts))
	for i, text := range texts {
		parsed[i] = podspec.MustParsePath(text)
	}
	return parsed
}

// adminAccess returns the fields by which the spec of a ResourceClaim asks for it, in v1 and in v1beta1.
func adminAccess(spec field.Path) map[field.Path]string {
	const why = "it would reach devices that other workspaces are using"
	return map[field.Path]string{spec + ".devices.requests[*].exactly.adminAccess": why, spec + ".devices.requests[*].adminAccess": why}
}

func typeIs(name string) func(_, parent map[string]any) bool {
	return func(_, parent map[string]any) bool { return parent["type"] == name }
}

func surges(deployment map[string]any) bool {
	surge := field.Path("spec.strategy.rollingUpdate.maxSurge").Get(deployment)
	text, isText := surge.(string)
	none := surge == int64(0) || isText && strings.Trim(text, "0%") == ""
	return field.Path("spec.strategy.type").Text(deployment) != "Recreate" && !none
}

// perIndex recognises the schema's default of backoffLimit where Kubernetes would have set no limit.
func perIndex(_, spec map[string]any) bool {
	return spec["backoffLimitPerIndex"] != nil && spec["backoffLimit"] == int64(6)
}

func manualSelector(job map[string]any, _ any) bool {
	return field.Path("spec.manualSelector").Get(job) == true
}

func retainsWhenScaled(_, spec map[string]any) bool {
	return field.Path("persistentVolumeClaimRetentionPolicy.whenScaled").Text(spec) != "Delete"
}

// anyValue leaves out the empty values with which a manifest asks the cluster to choose.
func anyValue(_ map[string]any, value any) bool {
	list, isList := value.([]any)
	return value != "" && value != int64(0) && (!isList || len(list) > 0)
}

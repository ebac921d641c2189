package catalog

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// builtins are the namespaced kinds of Kubernetes that make up a workload, each in its preferred version first.
var builtins = []struct {
	group, version, resource, kind, short string
	status, scale                         bool
}{
	{"", "v1", "configmaps", "ConfigMap", "cm", false, false},
	{"", "v1", "endpoints", "Endpoints", "ep", false, false},
	{"", "v1", "events", "Event", "ev", false, false},
	{"", "v1", "limitranges", "LimitRange", "limits", false, false},
	{"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", "pvc", true, false},
	{"", "v1", "pods", "Pod", "po", true, false},
	{"", "v1", "podtemplates", "PodTemplate", "", false, false},
	{"", "v1", "replicationcontrollers", "ReplicationController", "rc", true, true},
	{"", "v1", "resourcequotas", "ResourceQuota", "quota", true, false},
	{"", "v1", "secrets", "Secret", "", false, false},
	{"", "v1", "serviceaccounts", "ServiceAccount", "sa", false, false},
	{"", "v1", "services", "Service", "svc", true, false},
	{"apps", "v1", "controllerrevisions", "ControllerRevision", "", false, false},
	{"apps", "v1", "daemonsets", "DaemonSet", "ds", true, false},
	{"apps", "v1", "deployments", "Deployment", "deploy", true, true},
	{"apps", "v1", "replicasets", "ReplicaSet", "rs", true, true},
	{"apps", "v1", "statefulsets", "StatefulSet", "sts", true, true},
	{"autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "hpa", true, false},
	{"autoscaling", "v1", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "hpa", true, false},
	{"batch", "v1", "cronjobs", "CronJob", "cj", true, false},
	{"batch", "v1", "jobs", "Job", "", true, false},
	{"discovery.k8s.io", "v1", "endpointslices", "EndpointSlice", "", false, false},
	{"networking.k8s.io", "v1", "ingresses", "Ingress", "ing", true, false},
	{"networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy", "netpol", false, false},
	{"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget", "pdb", true, false},
	{"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim", "", true, false},
	{"resource.k8s.io", "v1", "resourceclaimtemplates", "ResourceClaimTemplate", "", false, false},
}

// Builtin returns Kubernetes' own namespaced workload kinds, for use where there is no server to ask.
func Builtin() *Catalog {
	apis := make([]API, len(builtins))
	for i, b := range builtins {
		apis[i] = API{
			GroupVersionResource: schema.GroupVersionResource{Group: b.group, Version: b.version, Resource: b.resource},
			Kind:                 b.kind,
			Namespaced:           true,
			Singular:             strings.ToLower(b.kind),
			ShortNames:           strings.Fields(b.short),
			Status:               b.status,
			Scale:                b.scale,
		}
	}
	return newCatalog(apis)
}

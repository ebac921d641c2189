package defaults

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// kind says how to complete the objects of one.
type kind struct {
	resource string
	// template is the place of its Pod template, or of a Pod's spec.
	template field.Path
	// strategy is the place of an update strategy to which the CRD gives a default rollingUpdate.
	strategy field.Path
	runsOnce bool

	empty func() runtime.Object
	// complete gets no old object for a creation.
	complete func(object, old runtime.Object)
}

var kinds = map[schema.GroupVersionKind]kind{
	corev1.SchemeGroupVersion.WithKind("Pod"):                   updating(pod, kind{resource: "pods", template: "spec", runsOnce: true}),
	corev1.SchemeGroupVersion.WithKind("PodTemplate"):           with(podTemplate, kind{resource: "podtemplates", template: "template"}),
	corev1.SchemeGroupVersion.WithKind("ReplicationController"): with(replicationController, kind{resource: "replicationcontrollers", template: "spec.template"}),
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"):            with(replicaSet, kind{resource: "replicasets", template: "spec.template"}),
	appsv1.SchemeGroupVersion.WithKind("Deployment"):            with(deployment, kind{resource: "deployments", template: "spec.template", strategy: "spec.strategy"}),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"):             with(daemonSet, kind{resource: "daemonsets", template: "spec.template", strategy: "spec.updateStrategy"}),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"):           with(statefulSet, kind{resource: "statefulsets", template: "spec.template", strategy: "spec.updateStrategy"}),
	batchv1.SchemeGroupVersion.WithKind("Job"):                  with(job, kind{resource: "jobs", template: "spec.template", runsOnce: true}),
	batchv1.SchemeGroupVersion.WithKind("CronJob"):              with(cronJob, kind{resource: "cronjobs", template: "spec.jobTemplate.spec.template"}),

	corev1.SchemeGroupVersion.WithKind("Service"):             updating(service, kind{resource: "services"}),
	corev1.SchemeGroupVersion.WithKind("Endpoints"):           with(endpoints, kind{resource: "endpoints"}),
	discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"):  with(endpointSlice, kind{resource: "endpointslices"}),
	networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"): with(networkPolicy, kind{resource: "networkpolicies"}),

	corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"):          with(claim, kind{resource: "persistentvolumeclaims"}),
	corev1.SchemeGroupVersion.WithKind("LimitRange"):                     with(limitRange, kind{resource: "limitranges"}),
	autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"): with(autoscaler, kind{resource: "horizontalpodautoscalers"}),
	resourcev1.SchemeGroupVersion.WithKind("ResourceClaim"):              with(resourceClaim, kind{resource: "resourceclaims"}),
	resourcev1.SchemeGroupVersion.WithKind("ResourceClaimTemplate"):      with(resourceClaimTemplate, kind{resource: "resourceclaimtemplates"}),
}

// object is a pointer to the Go type of a kind.
type object[T any] interface {
	*T
	runtime.Object
}

// with gives a kind the function that sets its defaults.
func with[T any, P object[T]](set func(P), k kind) kind {
	return updating(func(written, _ P) { set(written) }, k)
}

// updating is like with, for a kind that keeps values of the old object. That is nil for a creation.
func updating[T any, P object[T]](set func(written, old P), k kind) kind {
	k.empty = func() runtime.Object { return P(new(T)) }
	k.complete = func(written, old runtime.Object) {
		before, _ := old.(P)
		set(written.(P), before)
	}
	return k
}

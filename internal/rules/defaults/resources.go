package defaults

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// roundUp rounds quantities to the thousandth that a cluster stores.
func roundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

// fillResources adds the quantities that a list lacks.
func fillResources(list *corev1.ResourceList, values corev1.ResourceList) {
	filled := corev1.ResourceList{}
	maps.Copy(filled, values)
	maps.Copy(filled, *list)
	*list = filled
}

func limitRange(r *corev1.LimitRange) {
	for i := range r.Spec.Limits {
		limit := &r.Spec.Limits[i]
		roundUp(limit.Min, limit.Max, limit.Default, limit.DefaultRequest, limit.MaxLimitRequestRatio)
		if limit.Type == corev1.LimitTypeContainer {
			fillResources(&limit.Default, limit.Max)
			fillResources(&limit.DefaultRequest, limit.Default)
			fillResources(&limit.DefaultRequest, limit.Min)
		}
	}
}

// limitResources gives a new Pod the default requests and limits of its namespace's LimitRanges.
func limitResources(p *corev1.Pod, ranges []corev1.LimitRange) {
	for _, stored := range ranges {
		r := stored.DeepCopy()
		limitRange(r)
		for _, limit := range slices.Backward(r.Spec.Limits) { // The last of a LimitRange's entries counts.
			for _, c := range containersOf(&p.Spec) {
				if limit.Type == corev1.LimitTypeContainer {
					fillResources(&c.Resources.Requests, limit.DefaultRequest)
					fillResources(&c.Resources.Limits, limit.Default)
				}
			}
		}
	}
}

func resourceClaim(c *resourcev1.ResourceClaim) { deviceRequests(c.Spec.Devices.Requests) }

func resourceClaimTemplate(t *resourcev1.ResourceClaimTemplate) {
	deviceRequests(t.Spec.Spec.Devices.Requests)
}

func deviceRequests(requests []resourcev1.DeviceRequest) {
	for _, request := range requests {
		if exact := request.Exactly; exact != nil {
			deviceCount(&exact.AllocationMode, &exact.Count)
		}
		for i := range request.FirstAvailable {
			deviceCount(&request.FirstAvailable[i].AllocationMode, &request.FirstAvailable[i].Count)
		}
	}
}

func deviceCount(mode *resourcev1.DeviceAllocationMode, count *int64) {
	fill(mode, resourcev1.DeviceAllocationModeExactCount)
	if *mode == resourcev1.DeviceAllocationModeExactCount {
		fill(count, 1)
	}
}

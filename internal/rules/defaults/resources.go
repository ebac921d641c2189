package defaults

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// fillResources adds the quantities that a list lacks, and returns their names in order.
func fillResources(list *corev1.ResourceList, values corev1.ResourceList) (added []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, has := (*list)[name]; has {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name], added = values[name], append(added, string(name))
	}
	return added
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

// limitResources gives a new Pod the requests and limits of its namespace's LimitRanges, and the annotation that says so.
func limitResources(p *corev1.Pod, ranges []corev1.LimitRange) {
	for _, r := range ranges {
		r := r.DeepCopy()
		limitRange(r)
		requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
		for _, limit := range r.Spec.Limits {
			if limit.Type == corev1.LimitTypeContainer {
				maps.Copy(requests, limit.DefaultRequest)
				maps.Copy(limits, limit.Default)
			}
		}
		var notes []string
		for i, c := range containersOf(&p.Spec) {
			role := "container"
			if i >= len(p.Spec.Containers) {
				role = "init container"
			}
			note := func(what string, names []string) {
				if names != nil {
					notes = append(notes, fmt.Sprintf("%s %s for %s %s", strings.Join(names, ", "), what, role, c.Name))
				}
			}
			note("request", fillResources(&c.Resources.Requests, requests))
			note("limit", fillResources(&c.Resources.Limits, limits))
		}
		if notes != nil {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, "kubernetes.io/limit-ranger", "LimitRanger plugin set: "+strings.Join(notes, "; "))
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

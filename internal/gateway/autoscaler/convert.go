// Package autoscaler converts HorizontalPodAutoscalers between autoscaling/v2, which a workspace stores, and autoscaling/v1.
// kcp cannot, since a CRD serves them there.
//
// As in a cluster, what v1 has no field for is kept in annotations, so that a client of v1 loses nothing when it writes back
// what it has read. The objects are not decoded into types: an apply sets only the fields that it has, and kcp must see the
// unknown ones to refuse them.
package autoscaler

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/rules/decode"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The two versions, as in an object's apiVersion.
const (
	V1 = "autoscaling/v1"
	V2 = "autoscaling/v2"
)

// Kind is the same in both.
const Kind = "HorizontalPodAutoscaler"

const (
	annotationPrefix = "autoscaling.alpha.kubernetes.io/"
	targetCPU        = "targetCPUUtilizationPercentage"
	currentCPU       = "currentCPUUtilizationPercentage"
)

// annotated is a field of v2 that v1 has in an annotation.
type annotated struct {
	parent, field, annotation string
	// side is empty unless the field lists metrics.
	side side
	// v1 decodes into the type in which a cluster writes the annotation, and v2 into the type through which it is read.
	v1, v2 func(text []byte) (any, error)
}

func typed[T any](text []byte) (any, error) {
	return decode.With(text, func(text []byte) (any, error) {
		value := new(T)
		return value, json.Unmarshal(text, value) // The names of fields match in any case.
	})
}

var annotatedFields = []annotated{
	{"spec", "metrics", "metrics", target, typed[[]autoscalingv1.MetricSpec], typed[[]autoscalingv1.MetricSpec]},
	{"spec", "behavior", "behavior", "", typed[behavior], typed[autoscalingv2.HorizontalPodAutoscalerBehavior]},
	{"status", "currentMetrics", "current-metrics", current, typed[[]autoscalingv1.MetricStatus], typed[[]autoscalingv1.MetricStatus]},
	{"status", "conditions", "conditions", "", typed[[]autoscalingv1.HorizontalPodAutoscalerCondition], typed[[]autoscalingv2.HorizontalPodAutoscalerCondition]},
}

// behavior is spelt as in a cluster's annotation, which has the names of Go's fields.
type behavior struct{ ScaleUp, ScaleDown *scalingRules }

type scalingRules struct {
	StabilizationWindowSeconds *int32
	SelectPolicy               *string
	Policies                   []struct {
		Type                 string
		Value, PeriodSeconds int32
	}
	Tolerance *resource.Quantity
}

// ToV1 converts a stored object in place.
func ToV1(object map[string]any) error {
	object["apiVersion"] = V1
	spec, status := child(object, "spec"), child(object, "status")
	if metrics, _ := spec["metrics"].([]any); slices.ContainsFunc(metrics, target.isCPU) {
		i := slices.IndexFunc(metrics, target.isCPU)
		spec[targetCPU] = target.cpuUtilization(metrics[i])
		spec["metrics"] = slices.Delete(metrics, i, i+1)
	}
	if metrics, _ := status["currentMetrics"].([]any); slices.ContainsFunc(metrics, current.isCPU) {
		status[currentCPU] = current.cpuUtilization(metrics[slices.IndexFunc(metrics, current.isCPU)])
	}
	for _, required := range []string{"currentReplicas", "desiredReplicas"} {
		if status[required] == nil {
			status[required] = int64(0)
		}
	}
	for _, a := range annotatedFields {
		if err := a.toV1(object); err != nil {
			return fmt.Errorf("%s.%s cannot be shown in %s: %w: use %s", a.parent, a.field, V1, err, V2)
		}
	}
	return nil
}

func (s side) isCPU(metric any) bool { return s.cpuUtilization(metric) != nil }

// child returns a field of an object, which it adds if need be.
func child(object map[string]any, name string) map[string]any {
	found, is := object[name].(map[string]any)
	if !is {
		found = map[string]any{}
		object[name] = found
	}
	return found
}

func (a annotated) toV1(object map[string]any) error {
	parent := child(object, a.parent)
	value := parent[a.field]
	delete(parent, a.field)
	unstructured.RemoveNestedField(object, "metadata", "annotations", annotationPrefix+a.annotation)
	list, isList := value.([]any)
	if value == nil || isList && len(list) == 0 {
		return nil
	}
	if a.side != "" {
		value = a.side.toV1(list)
	}
	text, _ := json.Marshal(value) // It came from JSON.
	shown, err := a.v1(text)
	if err != nil {
		return err
	}
	text, err = json.Marshal(shown)
	child(child(object, "metadata"), "annotations")[annotationPrefix+a.annotation] = string(text)
	return err
}

// ToV2 converts, in place, an object that a client has sent. It may have only some fields, as in an apply.
func ToV2(object map[string]any) error {
	object["apiVersion"] = V2
	for _, a := range annotatedFields {
		if err := a.toV2(object); err != nil {
			return err
		}
	}
	spec, _ := object["spec"].(map[string]any)
	if percentage := spec[targetCPU]; percentage != nil {
		others, _ := spec["metrics"].([]any)
		spec["metrics"] = append(others, target.cpuMetric(percentage))
	}
	status, _ := object["status"].(map[string]any)
	if percentage := status[currentCPU]; percentage != nil && status["currentMetrics"] == nil {
		status["currentMetrics"] = []any{current.cpuMetric(percentage)}
	}
	delete(spec, targetCPU)
	delete(status, currentCPU)
	return nil
}

func (a annotated) toV2(object map[string]any) error {
	if value, _, _ := unstructured.NestedFieldNoCopy(object, a.parent, a.field); value != nil {
		return fmt.Errorf("%s has no field %s.%s: use %s", V1, a.parent, a.field, V2)
	}
	key := annotationPrefix + a.annotation
	text, found, _ := unstructured.NestedString(object, "metadata", "annotations", key)
	if !found {
		return nil
	}
	unstructured.RemoveNestedField(object, "metadata", "annotations", key)
	if left, _, _ := unstructured.NestedMap(object, "metadata", "annotations"); len(left) == 0 {
		unstructured.RemoveNestedField(object, "metadata", "annotations")
	}
	checked, err := a.v2([]byte(text))
	if err != nil {
		return fmt.Errorf("the annotation %s is malformed: %w: correct it, or use %s", key, err, V2)
	}
	plain, err := decode.Content[any](checked)
	if err != nil {
		return err
	}
	value := *plain
	if list, _ := value.([]any); a.side != "" {
		value = a.side.toV2(list)
	}
	child(object, a.parent)[a.field] = value
	return nil
}

// KeepOtherMetrics completes an apply in v1, given the object as it is in v1. In v2 the target for the CPU is in one list with
// the other metrics, so an apply that set only this target would drop them.
func KeepOtherMetrics(applied, stored map[string]any) {
	path := []string{"metadata", "annotations", annotationPrefix + "metrics"}
	others, has, _ := unstructured.NestedString(stored, path...)
	_, replaces, _ := unstructured.NestedString(applied, path...)
	if percentage, _, _ := unstructured.NestedFieldNoCopy(applied, "spec", targetCPU); has && !replaces && percentage != nil {
		child(child(applied, "metadata"), "annotations")[path[2]] = others
	}
}

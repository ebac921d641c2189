// Package defaults completes an object of a built-in kind as a cluster's API server does before it stores the object. kcp serves
// those kinds through CRDs, whose defaults can neither depend on another field nor reach into a keyed list.
//
// These are Kubernetes' own defaults, which hold in every cluster. What depends on one cluster's settings, such as its default
// StorageClass, is left to the cluster that gets the copy.
package defaults

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// Write is a creation or an update.
type Write struct {
	Object *unstructured.Unstructured
	// Old is the stored object, or nil for a creation.
	Old *unstructured.Unstructured
	// LimitRanges are those of a new Pod's namespace.
	LimitRanges []corev1.LimitRange
}

// Resources lists those that have defaults, in a steady order.
func Resources() []schema.GroupVersionResource {
	var all []schema.GroupVersionResource
	for name, k := range kinds {
		all = append(all, name.GroupVersion().WithResource(k.resource))
	}
	slices.SortFunc(all, func(a, b schema.GroupVersionResource) int { return cmp.Compare(a.Resource, b.Resource) })
	return all
}

// Covers reports whether a kind has defaults.
func Covers(name schema.GroupVersionKind) bool { return kinds[name].resource != "" }

// Complete returns the object that is to be stored, and leaves the Write as it is. It returns the written object itself if that is
// a mirror, has no defaults, or does not fit its kind. Saying what is wrong with an object is for kcp and the cluster.
func Complete(w Write) *unstructured.Unstructured {
	k, known := kinds[w.Object.GroupVersionKind()]
	if !known || w.Old != nil && api.MirrorOf(w.Old.GetName(), w.Old.GetAnnotations()) != nil {
		return w.Object
	}
	object, err := k.decode(w.Object)
	if err != nil {
		return w.Object
	}
	var old *typed
	if w.Old != nil {
		old, _ = k.decode(w.Old) // An old object that does not fit has nothing to keep.
	}
	if old != nil && k.runsOnce && !k.isComplete(old) {
		return w.Object // It was stored without defaults, and its copy could not take them any more.
	}
	// An object that was stored without defaults gets those of its template with the template's next change, which replaces its Pods anyway.
	keepsTemplate := old != nil && k.sameTemplate(object, old) && k.template.Get(w.Old.Object) != nil
	k.complete(object.value, old.valueOrNil())
	if pod, isPod := object.value.(*corev1.Pod); isPod && w.Old == nil {
		limitResources(pod, w.LimitRanges)
	}
	completed := object.content()
	if keepsTemplate {
		k.template.Visit(completed, func(parent map[string]any, key string) { parent[key] = k.template.Get(w.Old.Object) })
	}
	k.suppressRollingUpdate(completed)
	return &unstructured.Unstructured{Object: completed}
}

func (k kind) isComplete(object *typed) bool {
	completed := *object
	completed.value = object.value.DeepCopyObject()
	k.complete(completed.value, nil)
	return reflect.DeepEqual(object.content()["spec"], completed.content()["spec"])
}

func (k kind) sameTemplate(a, b *typed) bool {
	return k.template != "" && reflect.DeepEqual(k.template.Get(a.content()), k.template.Get(b.content()))
}

// suppressRollingUpdate keeps the CRD from giving rolling update settings to a strategy of another type. A null takes no default.
func (k kind) suppressRollingUpdate(object map[string]any) {
	if k.strategy == "" {
		return
	}
	if strategy, has := k.strategy.Get(object).(map[string]any); has && strategy["type"] != nil && strategy["type"] != "RollingUpdate" {
		strategy["rollingUpdate"] = nil
	}
}

// operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Patch returns the JSON patch that completes the written object, or nil if that is complete.
func Patch(w Write) []byte {
	completed := Complete(w)
	var patch []operation
	for pointer, path := range patched {
		if value := path.Get(completed.Object); value != nil && !reflect.DeepEqual(value, path.Get(w.Object.Object)) {
			patch = append(patch, operation{"add", pointer, value})
		}
	}
	if patch == nil {
		return nil
	}
	text, _ := json.Marshal(patch) // The values came from JSON.
	return text
}

// patched has the parts of an object in which there are defaults, by their JSON pointers.
var patched = map[string]field.Path{
	"/metadata/labels": "metadata.labels", "/metadata/annotations": "metadata.annotations",
	"/spec": "spec", "/template": "template", "/subsets": "subsets", "/ports": "ports", "/endpoints": "endpoints",
}

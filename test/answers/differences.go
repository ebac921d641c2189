package answers

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// Difference is one way in which a workspace's answer may differ from a cluster's.
type Difference struct {
	// Text is for the manual.
	Text string
	// Kinds are those that it concerns, or none for all.
	Kinds []string
	// Fields are left out of the comparison, and hide takes out what no path can name.
	Fields []field.Path
	hide   func(object map[string]any)
}

// Differences is the whole list.
var Differences = []Difference{
	{
		Text: "An object has kcp's annotation `kcp.io/cluster`, and the agent's [finalizer and marks](stored-marks.md). Because of that finalizer, " +
			"the answer to the deletion of a Pod or a Service has a `deletionTimestamp`.",
		Fields: []field.Path{"metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds"},
		hide:   hideKeys("kcp.io/", "kcp-syncer.dev/"),
	},
	{
		Text: "A field manager owns a list such as `containers` or `ports` as a whole, so two managers cannot share the list's entries. " +
			"If a server-side apply changes an image to or from the tag `latest`, the default `imagePullPolicy` changes with it.",
		Fields: []field.Path{"metadata.managedFields"},
	},
	{
		Text: "Every kind has a `metadata.generation`. That number rises when the agent shows a value that the cluster chose, such as a " +
			"Service's address. It does not rise when you change a Deployment's annotations.",
		Kinds:  []string{"Deployment", "Service", "Job", "Endpoints", "PersistentVolumeClaim", "HorizontalPodAutoscaler", "LimitRange", "ResourceClaimTemplate"},
		Fields: []field.Path{"metadata.generation"},
	},
	{
		Text: "What a cluster's own admission adds shows only on the copy: a Pod's token volume, priority and default tolerations, a claim's " +
			"finalizer and default class, and whatever the cluster's webhooks add.",
		Kinds:  []string{"Pod", "PersistentVolumeClaim"},
		Fields: []field.Path{"spec.priority", "spec.preemptionPolicy", "spec.tolerations", "metadata.finalizers"},
		hide:   hideTokenVolume,
	},
	{
		Text:   "A new Pod has its phase at once, but its `qosClass` only when a cluster has reported.",
		Kinds:  []string{"Pod"},
		Fields: []field.Path{"status.qosClass"},
	},
	{
		Text:  "A StatefulSet with the strategy `RollingUpdate` always shows a `partition`, which is 0 unless you set it.",
		Kinds: []string{"StatefulSet"},
		hide: func(object map[string]any) {
			if partition := field.Path("spec.updateStrategy.rollingUpdate.partition"); partition.Get(object) == int64(0) {
				partition.Prune(object)
			}
		},
	},
	{
		Text:  "The annotations `deprecated.daemonset.template.generation` and `kubernetes.io/limit-ranger` are missing.",
		Kinds: []string{"DaemonSet", "Pod"},
		hide:  hideKeys("deprecated.daemonset.template.generation", "kubernetes.io/limit-ranger"),
	},
	{
		Text:   "A ResourceQuota's status shows its limits first, and its use a moment later.",
		Kinds:  []string{"ResourceQuota"},
		Fields: []field.Path{"status"},
	},
}

// allocated are the fields for which each cluster picks values of its own.
var allocated = []field.Path{"spec.clusterIP", "spec.clusterIPs", "spec.ports[*].nodePort", "spec.healthCheckNodePort"}

// Comparable returns an answer without the Differences, and with the same words in place of the values that no two objects share.
func Comparable(answer *unstructured.Unstructured) map[string]any {
	object := answer.DeepCopy().Object
	for _, path := range append([]field.Path{"metadata.creationTimestamp", "details.uid"}, allocated...) {
		path.Visit(object, func(parent map[string]any, key string) {
			if parent[key] != nil && parent[key] != "None" {
				parent[key] = "set"
			}
		})
	}
	field.Path("metadata.resourceVersion").Remove(object)
	if field.Path("spec.type").Text(object) == "ExternalName" {
		field.Path("spec.internalTrafficPolicy").Remove(object) // A cluster hides it in all answers but that to a write of the status.
	}
	for _, d := range Differences {
		if d.Kinds != nil && !slices.Contains(d.Kinds, answer.GetKind()) {
			continue
		}
		for _, path := range d.Fields {
			path.Remove(object)
		}
		if d.hide != nil {
			d.hide(object)
		}
	}
	for _, path := range []field.Path{"metadata.labels", "metadata.annotations", "metadata.finalizers"} {
		dropEmpty(path, object)
	}
	return withoutNulls(object).(map[string]any)
}

// hideKeys hides the labels, annotations and finalizers that start in some way.
func hideKeys(starts ...string) func(map[string]any) {
	hidden := func(key string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(key, start) })
	}
	return func(object map[string]any) {
		for _, path := range []field.Path{"metadata.labels", "metadata.annotations"} {
			pairs, _ := path.Get(object).(map[string]any)
			maps.DeleteFunc(pairs, func(key string, _ any) bool { return hidden(key) })
		}
		hideItems("metadata.finalizers", object, func(item any) bool { return hidden(item.(string)) })
	}
}

func hideTokenVolume(object map[string]any) {
	for _, list := range []field.Path{"spec.volumes", "spec.containers[*].volumeMounts", "spec.initContainers[*].volumeMounts"} {
		hideItems(list, object, func(item any) bool {
			return strings.HasPrefix(field.Path("name").Text(item.(map[string]any)), "kube-api-access-")
		})
		dropEmpty(list, object)
	}
}

func hideItems(list field.Path, object map[string]any, hidden func(item any) bool) {
	list.Visit(object, func(parent map[string]any, key string) {
		if items, isList := parent[key].([]any); isList {
			parent[key] = slices.DeleteFunc(items, hidden)
		}
	})
}

// dropEmpty takes out a list or a map from which everything has been hidden.
func dropEmpty(path field.Path, object map[string]any) {
	path.Visit(object, func(parent map[string]any, key string) {
		items, _ := parent[key].([]any)
		if pairs, _ := parent[key].(map[string]any); len(items)+len(pairs) == 0 {
			delete(parent, key)
		}
	})
}

// withoutNulls takes out the fields that are null, which no client tells from absent ones.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, inner any) bool { return withoutNulls(inner) == nil })
	case []any:
		for _, item := range value {
			withoutNulls(item)
		}
	}
	return value
}

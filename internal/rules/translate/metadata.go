package translate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// metadata keeps an original's name, labels and annotations. Owners and finalizers mean nothing in the
// cluster, whose garbage collector would delete a copy with an owner that it cannot find.
func (t *Translator) metadata(kind kinds.Kind, original *unstructured.Unstructured) map[string]any {
	labels, annotations := usersKeys(kind, original.GetLabels()), usersKeys(kind, original.GetAnnotations())
	labels[api.LabelOrigin] = t.Origin
	// A dependency that is placed in its own right must not go when nothing names it.
	if kind.Role == kinds.Dependency && original.GetLabels()[api.LabelTarget] == t.Target {
		labels[api.LabelTarget] = t.Target
	}
	if t.FenceAfter > 0 {
		labels[api.LabelFence], annotations[api.AnnotationFenceAfter] = t.Agent, t.FenceAfter.String()
	}
	if t.Choice != "" {
		annotations[api.AnnotationPlaced] = t.Choice
	}
	if t.Surplus {
		annotations[api.AnnotationSurplus] = "true"
	}
	if t.Overridden {
		annotations[api.AnnotationOverridden] = "true"
	}
	if uid := original.GetUID(); uid != "" {
		annotations[api.AnnotationUpstreamUID] = string(uid)
	}
	return map[string]any{
		"name":        original.GetName(),
		"namespace":   t.Map(original.GetNamespace()),
		"labels":      labels,
		"annotations": annotations,
	}
}

func usersKeys(kind kinds.Kind, pairs map[string]string) map[string]any {
	kept := make(map[string]any, len(pairs)+3)
	for key, value := range pairs {
		if isUsersKey(kind, key) {
			kept[key] = value
		}
	}
	return kept
}

func isUsersKey(kind kinds.Kind, key string) bool {
	return !bookkeeping(key) && !slices.ContainsFunc(kind.DroppedKeys, func(start string) bool { return strings.HasPrefix(key, start) })
}

// bookkeeping reports whether a key is the agent's, kcp's or kubectl's record of the original.
func bookkeeping(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	within := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	return qualified && (within(api.Group) || within("kcp.io")) || key == corev1.LastAppliedConfigAnnotation
}

// dropSelectorLabels takes out what another cluster generated, since this one refuses any value but its own.
func (c *Copy) dropSelectorLabels() {
	if c.kind.SelectorLabels == nil {
		return
	}
	for _, label := range c.kind.SelectorLabels(c.Object.Object) {
		unstructured.RemoveNestedField(c.Object.Object, "metadata", "labels", label)
		for _, match := range c.specs {
			unstructured.RemoveNestedField(match.Metadata, "labels", label)
		}
	}
}

func (c *Copy) annotate(key, value string) {
	_ = unstructured.SetNestedField(c.Object.Object, value, "metadata", "annotations", key) // The path is ours.
}

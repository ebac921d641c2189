package translate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// changeCause is not restored by an undo, and means nothing to a cluster.
const changeCause = "kubernetes.io/change-cause"

// Revision returns a digest of all in an original that stages hold back. It is the same in every cluster. It leaves out the replicas,
// and what agents write on the original.
func Revision(kind kinds.Kind, original *unstructured.Unstructured) string {
	obj := plain(content(original.Object))
	withholdAllocated(kind, obj, allocatedOf(original))
	Replicas.Remove(obj)
	delete(obj, "apiVersion")
	annotations := usersKeys(kind, original.GetAnnotations())
	delete(annotations, changeCause)
	return digest([]any{obj, usersKeys(kind, original.GetLabels()), annotations, annotation(original, api.AnnotationIdentity)})
}

// plain returns a deep copy without what a typed client adds to a template, as kubectl does in an undo.
func plain(obj map[string]any) map[string]any {
	var prune func(value any)
	prune = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				prune(item)
			}
		case map[string]any:
			for key, item := range value {
				prune(item)
				if fields, isMap := item.(map[string]any); isMap && len(fields) == 0 && (key == "resources" || key == "metadata") {
					delete(value, key)
				}
			}
		}
	}
	copied := withoutNulls(obj).(map[string]any)
	prune(copied)
	return copied
}

// RecordRevision notes on the copy which revision it has. That is no part of its Stamp, and an empty revision is not noted.
func (c *Copy) RecordRevision(revision string) {
	if revision != "" {
		c.annotate(api.AnnotationRevision, revision)
	}
}

// ScaleOnly returns the merge patch that gives a running copy the replicas of this one, and the marks that explain them. It returns
// nil if it has those.
func (c *Copy) ScaleOnly(running *unstructured.Unstructured) map[string]any {
	replicas, annotations := Replicas.Get(c.Object.Object), map[string]any{}
	for _, key := range []string{api.AnnotationPlaced, api.AnnotationSurplus} {
		if value := annotation(c.Object, key); value == "" && annotation(running, key) != "" {
			annotations[key] = nil
		} else if value != annotation(running, key) {
			annotations[key] = value
		}
	}
	if replicas == nil || replicas == Replicas.Get(running.Object) && len(annotations) == 0 {
		return nil
	}
	return map[string]any{
		"metadata": map[string]any{"resourceVersion": running.GetResourceVersion(), "annotations": annotations}, "spec": map[string]any{"replicas": replicas},
	}
}

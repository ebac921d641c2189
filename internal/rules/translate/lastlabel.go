package translate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// LastLabel returns what an upstream Namespace's labels said of its place when the cluster's Namespace was last applied.
func LastLabel(copied *unstructured.Unstructured) placement.Label {
	labels := copied.GetLabels()
	return placement.LabelFrom(func(key string) (value string, set bool) {
		if key == api.AnnotationStays {
			value, set = copied.GetAnnotations()[key]
		} else {
			value, set = labels[namespaceLabel(key)]
		}
		return value, set
	})
}

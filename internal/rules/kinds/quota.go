package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// quotaStatus adds the cluster's figures to those of kcp's own quota controller. That writes the limits and each use
// named count/RESOURCE, and leaves the other uses as it finds them, provided that they have a limit.
func quotaStatus(shown, copied map[string]any) map[string]any {
	status := runtime.DeepCopyJSON(shown)
	limits, _ := status["hard"].(map[string]any)
	measured, _ := copied["used"].(map[string]any)
	for name := range limits {
		if used, known := measured[name]; known && !strings.HasPrefix(name, "count/") {
			_ = unstructured.SetNestedField(status, used, "used", name) // kcp has checked that it is a map.
		}
	}
	return status
}

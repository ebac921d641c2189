package publish

import (
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FromExports returns the resources that a workspace gets from an Export in another. kcp admits their objects by the
// webhooks and policies of that other workspace.
func FromExports(bindings []Binding) (all []schema.GroupResource) {
	for _, b := range bindings {
		if b.Status.ExportCluster == b.Metadata.Annotations[logicalcluster.AnnotationKey] {
			continue
		}
		for _, r := range b.Status.BoundResources {
			if r.exported() {
				all = append(all, schema.GroupResource{Group: r.Group, Resource: r.Resource})
			}
		}
	}
	return all
}

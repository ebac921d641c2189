package translate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// A user can make a class in the workspace, as many charts do, but cluster-scoped objects never go down. An IngressClass needs
// nothing, since the controller that reads it runs in the workspace too.

// The resources of a Class.
const (
	PriorityClasses = "priorityclasses.scheduling.k8s.io"
	RuntimeClasses  = "runtimeclasses.node.k8s.io"
	StorageClasses  = "storageclasses.storage.k8s.io"
	Volumes         = "persistentvolumes"
)

// ClassResources lists them.
var ClassResources = []string{PriorityClasses, RuntimeClasses, StorageClasses, Volumes}

// Class is a cluster-scoped object that a PodSpec or a claim names.
type Class struct{ Resource, Name string }

// Classes lists those that an original or a copy names.
func Classes(kind kinds.Kind, obj *unstructured.Unstructured) (classes []Class) {
	add := func(resource string, path field.Path, in map[string]any) {
		for _, value := range path.Values(in) {
			if name, _ := value.(string); name != "" && !slices.Contains(classes, Class{resource, name}) {
				classes = append(classes, Class{resource, name})
			}
		}
	}
	addClaim := func(spec field.Path, in map[string]any) {
		add(StorageClasses, spec+".storageClassName", in)
		add(Volumes, spec+".volumeName", in)
	}
	if kind.Role == kinds.Claim {
		addClaim("spec", obj.Object)
	} else if kind.ClaimTemplates != "" {
		addClaim("spec.volumeClaimTemplates[*].spec", obj.Object)
	}
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs) // Down reports what is wrong with them.
	for _, match := range specs {
		add(PriorityClasses, "priorityClassName", match.Spec)
		add(RuntimeClasses, "runtimeClassName", match.Spec)
		addClaim("volumes[*].ephemeral.volumeClaimTemplate.spec", match.Spec)
	}
	return classes
}

// Refusal is the error for an object that names this class, if only the workspace has it.
func (c Class) Refusal() error {
	resource, _, _ := strings.Cut(c.Resource, ".")
	remedy := "name one that comes from the cluster, or ask the cluster's operator to make it there"
	if c.Resource == Volumes {
		remedy = "leave volumeName out, or delete that volume and ask the cluster's operator to make it there"
	}
	return fmt.Errorf("%s/%s was made in the workspace, and only the cluster's own can be used: %s", resource, c.Name, remedy)
}

// WithoutPriority returns an original whose PodSpecs do not name some PriorityClasses, nor have what follows from those.
func WithoutPriority(kind kinds.Kind, original *unstructured.Unstructured, classes []string) *unstructured.Unstructured {
	if len(classes) == 0 {
		return original
	}
	plain := original.DeepCopy()
	specs, _ := podspec.Find(plain.Object, kind.PodSpecs) // Down reports what is wrong with them.
	for _, match := range specs {
		if slices.Contains(classes, field.Path("priorityClassName").Text(match.Spec)) {
			for _, key := range []string{"priorityClassName", "priority", "preemptionPolicy"} {
				delete(match.Spec, key)
			}
		}
	}
	return plain
}

// RecordOwnClasses notes the PriorityClasses that were left out. They then stay out, so that deleting one rolls no Pods.
func (c *Copy) RecordOwnClasses(classes []string) {
	if len(classes) > 0 {
		c.annotate(api.AnnotationOwnClasses, strings.Join(classes, " "))
	}
}

// OwnClasses returns that record.
func OwnClasses(copied *unstructured.Unstructured) []string {
	return strings.Fields(annotation(copied, api.AnnotationOwnClasses))
}

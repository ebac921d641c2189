package translate

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
)

// KeepStamp marks an edited child, so that the edit does not change its mirror's stamp. show returns what Mirror makes of a child.
//
// Some controllers, such as those built on Kopf, record all of an object's annotations in one of their own. If the agent
// answered that write with a new stamp, each would answer the other for ever.
func KeepStamp(edited, mirror *unstructured.Unstructured, show func(child *unstructured.Unstructured) *Copy) {
	path := []string{"metadata", "annotations", api.AnnotationKeptStamp}
	unstructured.RemoveNestedField(edited.Object, path...)
	_ = unstructured.SetNestedField(edited.Object, StampOf(mirror).Rest+" "+show(edited).stamp.Rest, path...) // An edited child has annotations.
}

// useKeptStamp gives a mirror the stamp that it had before an edit, for as long as the child is as the edit left it.
func (c *Copy) useKeptStamp(child *unstructured.Unstructured) {
	kept, standsFor, _ := strings.Cut(annotation(child, api.AnnotationKeptStamp), " ")
	switch c.stamp.Rest {
	case standsFor:
		c.stamp.Rest = kept
	case kept: // The cluster has taken the edit back, and the mirror must not look current.
		c.stamp.Rest = digest(kept)
	}
	c.annotate(api.AnnotationApplied, c.stamp.String())
}

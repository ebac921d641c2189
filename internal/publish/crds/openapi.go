package crds

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Document is the part of an OpenAPI v3 document that shapes a CRD.
type Document struct {
	Components struct {
		Schemas map[string]*node `json:"schemas"`
	} `json:"components"`
}

// node is one schema of a Document. It has no descriptions, which would be most of each CRD's size,
// and no enums, which differ between clusters.
type node struct {
	Ref                  string           `json:"$ref,omitempty"`
	AllOf                []*node          `json:"allOf,omitempty"`
	Type                 string           `json:"type,omitempty"`
	Format               string           `json:"format,omitempty"`
	Default              json.RawMessage  `json:"default,omitempty"`
	Required             []string         `json:"required,omitempty"`
	Properties           map[string]*node `json:"properties,omitempty"`
	AdditionalProperties *valueNode       `json:"additionalProperties,omitempty"`
	Items                *node            `json:"items,omitempty"`

	Kinds         []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind,omitempty"`
	KeepsUnknown  bool                      `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	ListMapKeys   []string                  `json:"x-kubernetes-list-map-keys,omitempty"`
	PatchMergeKey string                    `json:"x-kubernetes-patch-merge-key,omitempty"`
	PatchStrategy string                    `json:"x-kubernetes-patch-strategy,omitempty"`
}

// valueNode is the schema of a map's values, for which OpenAPI also allows a bare boolean.
type valueNode struct{ node }

func (v *valueNode) UnmarshalJSON(data []byte) error {
	if s := string(data); s == "true" || s == "false" {
		return nil
	}
	return json.Unmarshal(data, &v.node)
}

// schemaOf returns the schema that a CRD for the kind needs.
func (d Document) schemaOf(gvk schema.GroupVersionKind) (props, error) {
	for name, n := range d.Components.Schemas {
		if slices.Contains(n.Kinds, metav1.GroupVersionKind(gvk)) {
			return converter{models: d.Components.Schemas, within: []string{name}}.root(n), nil
		}
	}
	return props{}, fmt.Errorf("the cluster's OpenAPI does not describe %s of %s: give upstream a CRD for it",
		gvk.Kind, gvk.GroupVersion())
}

// target names the model that a node refers to, if it does.
func (n *node) target() string {
	if len(n.AllOf) == 1 {
		return n.AllOf[0].target()
	}
	if n.Ref == "" {
		return ""
	}
	return path.Base(n.Ref)
}

func (n *node) patchedBy(strategy string) bool {
	return slices.Contains(strings.Split(n.PatchStrategy, ","), strategy)
}

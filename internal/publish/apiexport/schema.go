package apiexport

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

// resourceSchema is an APIResourceSchema: a CRD which cannot be changed.
type resourceSchema struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              schemaSpec `json:"spec"`
}

type schemaSpec struct {
	Group      string                                        `json:"group"`
	Names      apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
	Scope      apiextensionsv1.ResourceScope                 `json:"scope"`
	Versions   []schemaVersion                               `json:"versions"`
	Conversion *apiextensionsv1.CustomResourceConversion     `json:"conversion,omitempty"`
}

// schemaVersion has its schema one level higher than a CRD's version does.
type schemaVersion struct {
	apiextensionsv1.CustomResourceDefinitionVersion
	Schema *apiextensionsv1.JSONSchemaProps `json:"schema"`
}

// schemaOf turns a CRD into a schema, whose name has a digest of its content.
func schemaOf(crd *apiextensionsv1.CustomResourceDefinition) (*resourceSchema, error) {
	s := &resourceSchema{
		TypeMeta:   metav1.TypeMeta{APIVersion: apibinding.GroupVersion.String(), Kind: "APIResourceSchema"},
		ObjectMeta: metav1.ObjectMeta{Annotations: crd.Annotations},
		Spec:       schemaSpec{Group: crd.Spec.Group, Names: crd.Spec.Names, Scope: crd.Spec.Scope},
	}
	names := &s.Spec.Names
	names.Singular, names.ListKind = cmp.Or(names.Singular, strings.ToLower(names.Kind)), cmp.Or(names.ListKind, names.Kind+"List")
	for _, v := range crd.Spec.Versions {
		root := v.Schema.OpenAPIV3Schema
		v.Schema = nil
		s.Spec.Versions = append(s.Spec.Versions, schemaVersion{v, root})
	}
	if len(s.Spec.Versions) > 1 {
		s.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	}
	prefix := apibinding.SchemaPrefix
	if crds.MarkOf(&crd.ObjectMeta).Guarded {
		prefix = apibinding.GuardedSchemaPrefix
	}
	content, err := json.Marshal(s.Spec)
	digest := sha256.Sum256(content)
	s.Name = fmt.Sprintf("%s%x.%s", prefix, digest[:6], crd.Name)
	return s, err
}

// crdNameOf returns the name that the CRD of a schema would have.
func crdNameOf(schema string) string {
	_, name, _ := strings.Cut(schema, ".")
	return name
}

// asCRD is the way back from schemaOf. It returns nil for nil.
func (s *resourceSchema) asCRD() *apiextensionsv1.CustomResourceDefinition {
	if s == nil {
		return nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: crdNameOf(s.Name), Annotations: map[string]string{}},
		Spec:       apiextensionsv1.CustomResourceDefinitionSpec{Group: s.Spec.Group, Names: s.Spec.Names, Scope: s.Spec.Scope},
	}
	for _, key := range []string{api.AnnotationPublished, apiextensionsv1.KubeAPIApprovedAnnotation} {
		if value, set := s.Annotations[key]; set {
			crd.Annotations[key] = value
		}
	}
	for _, v := range s.Spec.Versions {
		v.CustomResourceDefinitionVersion.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: v.Schema}
		crd.Spec.Versions = append(crd.Spec.Versions, v.CustomResourceDefinitionVersion)
	}
	return crd
}

// widen returns the schema that includes a change, or nil if the current schema does. current is nil if there is none yet.
// selectors says that kcp would keep the selectable fields.
func widen(c crds.Change, current *resourceSchema, selectors bool) (*resourceSchema, error) {
	crd, err := c.ApplyTo(current.asCRD())
	if crd == nil {
		return nil, err
	}
	for i := range crd.Spec.Versions {
		if !selectors {
			crd.Spec.Versions[i].SelectableFields = nil
		}
	}
	next, err := schemaOf(crd)
	if current != nil && next.Name == current.Name {
		return nil, err // They differ only in what a schema cannot hold.
	}
	return next, err
}

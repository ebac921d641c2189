package crds

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/publish/guard"
)

// Change is a Definition that is to be merged into its CRD.
type Change struct {
	Definition
	// DropRules takes all CEL rules out of the CRD. It is for a second attempt: against a wider schema, or on an older
	// server, a rule may not compile or fit the cost budget. The cluster still enforces the rule.
	DropRules bool
}

// ApplyTo returns the CRD to write in place of current, which is nil if there is none yet. It returns nil if current
// includes the definition already, or if someone else has made it.
func (c Change) ApplyTo(current *apiextensionsv1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	wanted, err := c.Spec()
	if err != nil {
		return nil, err
	}
	next := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec:       wanted,
	}
	var was Mark
	if current != nil {
		if was = MarkOf(&current.ObjectMeta); !was.Ours() {
			return nil, nil
		}
		next = current.DeepCopy()
		union{builtin: c.from == fromOpenAPI}.spec(&next.Spec, wanted)
	}
	for _, v := range next.Spec.Versions {
		if c.from == fromOpenAPI {
			kinds[schema.GroupResource{Group: wanted.Group, Resource: wanted.Names.Plural}.String()].withdrawDefault(v.Schema.OpenAPIV3Schema)
		}
		if c.Guarded {
			guard.Strip(v.Schema.OpenAPIV3Schema)
		}
		if c.DropRules {
			walk(v.Schema.OpenAPIV3Schema, func(s *props) { s.XValidations = nil })
		}
	}
	if current != nil && was.Guarded == c.Guarded && same(current.Spec, next.Spec) {
		return nil, nil
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationPublished, was.with(c.Definition).String())
	if c.approval != "" && !metav1.HasAnnotation(next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation) {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, c.approval)
	}
	return next, nil
}

// Package crds computes the CRDs that are published, and makes no request.
//
// A Definition is what one cluster needs of a CRD. It is made from the cluster's OpenAPI for a built-in kind, and from
// the cluster's own CRD for a custom kind. A Change merges a Definition into the CRD that a workspace has. A published CRD
// only ever widens, so that clusters of different versions can share it, and its Mark lists the definitions that it includes.
package crds

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

type (
	crdSpec    = apiextensionsv1.CustomResourceDefinitionSpec
	crdVersion = apiextensionsv1.CustomResourceDefinitionVersion
	props      = apiextensionsv1.JSONSchemaProps
)

// unapproved satisfies the server's demand that a CRD in one of Kubernetes' groups say who approved it.
const unapproved = "unapproved, published by kcp-syncer from a cluster that serves this API"

// Definition is what one cluster wants a CRD to include.
type Definition struct {
	// Name is the name of the CRD.
	Name string
	// Guarded says that the CRD is published without its keyed lists. See package guard.
	Guarded bool

	from provenance
	// spec is kept as JSON, which takes a fraction of the memory that the structs do.
	spec   []byte
	digest string
	// approval is the value of the api-approved annotation, if the group needs one.
	approval string
}

// Builtin defines one version of a kind that the cluster serves without a CRD.
func Builtin(a catalog.API, doc Document) (Definition, error) {
	spec, err := builtinSpec(a, doc)
	if err != nil {
		return Definition{}, err
	}
	def, err := newDefinition(fromOpenAPI, spec, "")
	def.Guarded = catalog.Native(a.Group) // kcp takes no strategic merge patches at all in other groups.
	return def, err
}

// Custom defines a kind by the cluster's CRD. version is the one that upstream serves already, or empty.
func Custom(crd *apiextensionsv1.CustomResourceDefinition, version string) (Definition, error) {
	return newDefinition(fromCRD, customSpec(crd, version), crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation])
}

// Own defines one of the agent's own kinds. It also returns the resource, in the version that is stored.
func Own(crd *apiextensionsv1.CustomResourceDefinition) (catalog.API, Definition, error) {
	storage := storageVersion(&crd.Spec)
	if storage == nil {
		return catalog.API{}, Definition{}, fmt.Errorf("the CRD %s has no storage version", crd.Name)
	}
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: storage.Name, Resource: crd.Spec.Names.Plural}
	def, err := newDefinition(fromAgent, crd.Spec, crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation])
	return catalog.API{GroupVersionResource: resource}, def, err
}

func newDefinition(from provenance, spec crdSpec, approval string) (Definition, error) {
	name := catalog.CRDName(schema.GroupResource{Group: spec.Group, Resource: spec.Names.Plural})
	encoded, err := json.Marshal(spec)
	if err != nil {
		return Definition{}, fmt.Errorf("encoding the definition of %s: %w", name, err)
	}
	if approval == "" && protected(spec.Group) {
		approval = unapproved
	}
	sum := sha256.Sum256(encoded)
	return Definition{Name: name, from: from, spec: encoded, digest: hex.EncodeToString(sum[:6]), approval: approval}, nil
}

// Spec returns the spec of a CRD that has this definition alone, with all its lists.
func (d Definition) Spec() (spec apiextensionsv1.CustomResourceDefinitionSpec, _ error) {
	if err := json.Unmarshal(d.spec, &spec); err != nil {
		return spec, fmt.Errorf("decoding the definition of %s: %w", d.Name, err)
	}
	return spec, nil
}

func protected(group string) bool {
	return strings.HasSuffix("."+group, ".k8s.io") || strings.HasSuffix("."+group, ".kubernetes.io")
}

// builtinSpec defines one version of a kind that has no CRD. There can be no second: a CRD cannot convert.
func builtinSpec(a catalog.API, doc Document) (crdSpec, error) {
	root, err := doc.schemaOf(a.GroupVersion().WithKind(a.Kind))
	if err != nil {
		return crdSpec{}, err
	}
	traits := kinds[a.GroupResource().String()]
	traits.setDefaults(&root)
	scope := apiextensionsv1.ClusterScoped
	if a.Namespaced {
		scope = apiextensionsv1.NamespaceScoped
	}
	return crdSpec{
		Group: a.Group,
		Scope: scope,
		Names: apiextensionsv1.CustomResourceDefinitionNames{
			Plural: a.Resource, Singular: a.Singular, Kind: a.Kind, ShortNames: a.ShortNames, Categories: a.Categories,
		},
		Versions: []crdVersion{{
			Name:             a.Version,
			Served:           true,
			Storage:          true,
			Schema:           &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
			Subresources:     subresources(a, &root),
			SelectableFields: traits.selectableFields(&root),
		}},
	}, nil
}

func subresources(a catalog.API, root *props) *apiextensionsv1.CustomResourceSubresources {
	var s apiextensionsv1.CustomResourceSubresources
	if a.Status {
		s.Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
	}
	if a.Scale && fieldAt(root, ".spec.replicas").Type == "integer" {
		// A CRD's scale can show only a selector that the object holds as a string, and no built-in kind does.
		s.Scale = &apiextensionsv1.CustomResourceSubresourceScale{
			SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas",
		}
	}
	if s.Status == nil && s.Scale == nil {
		return nil
	}
	return &s
}

// customSpec copies a CRD. kcp cannot call a conversion webhook in the cluster, so such a CRD keeps one
// version: the one given, or else the one that is stored.
func customSpec(crd *apiextensionsv1.CustomResourceDefinition, version string) crdSpec {
	spec := *crd.Spec.DeepCopy()
	converts := spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	spec.Conversion = nil
	if spec.PreserveUnknownFields {
		modernize(&spec)
	}
	if converts {
		only := soleVersion(spec.Versions, version)
		only.Storage = true
		spec.Versions = []crdVersion{only}
	}
	return spec
}

func soleVersion(versions []crdVersion, name string) crdVersion {
	for _, fits := range []func(crdVersion) bool{
		func(v crdVersion) bool { return v.Name == name },
		func(v crdVersion) bool { return v.Storage && v.Served },
		func(v crdVersion) bool { return v.Served },
	} {
		if i := slices.IndexFunc(versions, fits); i >= 0 {
			return versions[i]
		}
	}
	return versions[0]
}

// modernize recasts a CRD from before structural schemas, which no server lets one create any more.
func modernize(spec *crdSpec) {
	spec.PreserveUnknownFields = false
	for i := range spec.Versions {
		spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{
			OpenAPIV3Schema: &props{Type: "object", XPreserveUnknownFields: new(true)},
		}
	}
}

func storageVersion(spec *crdSpec) *crdVersion {
	if i := slices.IndexFunc(spec.Versions, func(v crdVersion) bool { return v.Storage }); i >= 0 {
		return &spec.Versions[i]
	}
	return nil
}

// sentDefinition is a Definition on its way from an agent to onboard.
type sentDefinition struct {
	From     provenance      `json:"from"`
	Guarded  bool            `json:"guarded,omitempty"`
	Approval string          `json:"approval,omitempty"`
	Spec     json.RawMessage `json:"spec"`
}

// MarshalJSON implements json.Marshaler.
func (d Definition) MarshalJSON() ([]byte, error) {
	return json.Marshal(sentDefinition{d.from, d.Guarded, d.approval, d.spec})
}

// UnmarshalJSON refuses what no cluster would serve. It takes the name from the spec, so that the two agree.
func (d *Definition) UnmarshalJSON(data []byte) error {
	var sent sentDefinition
	var spec crdSpec
	err := json.Unmarshal(data, &sent)
	if err = cmp.Or(err, json.Unmarshal(sent.Spec, &spec)); err != nil {
		return err
	}
	lacksSchema := func(v crdVersion) bool { return v.Schema == nil || v.Schema.OpenAPIV3Schema == nil }
	if sent.From != fromOpenAPI && sent.From != fromCRD || storageVersion(&spec) == nil || slices.ContainsFunc(spec.Versions, lacksSchema) {
		return errors.New("the definition lacks its source, a storage version or a schema")
	}
	*d, err = newDefinition(sent.From, spec, sent.Approval)
	d.Guarded = sent.Guarded
	return err
}

package publish

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// A guarded CRD has no schema for its keyed lists, and one value of the wrong type in them would break every typed client
// that lists the resource. An admission policy checks those types instead.

// CheckTypes makes that policy for a resource whose CRD is guarded, unless it is there. It goes with the CRD.
func (p *Publisher) CheckTypes(ctx context.Context, a catalog.API) error {
	crd, survey := catalog.CRDName(a.GroupResource()), p.survey.Load()
	owner, err := survey.crd(ctx, crd)
	if !markOf(owner).guarded {
		return err
	}
	if _, isNew := survey.created.Load(crd); !isNew {
		var binding metav1.PartialObjectMetadata
		name := api.TypePolicyName(crd)
		err = p.upstream.do(ctx, "reading the binding "+name, p.upstream.get(policies, "validatingadmissionpolicybindings", name), &binding)
		if ignoreNotFound(err) != nil || slices.ContainsFunc(binding.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID }) {
			return err
		}
	}
	return p.applyTypePolicy(ctx, metav1.OwnerReference{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: crd, UID: owner.UID}, a)
}

var policies = VersionPath(admissionv1.SchemeGroupVersion)

// applyTypePolicy makes one policy for all the resources, which is named after its owner.
func (p *Publisher) applyTypePolicy(ctx context.Context, owner metav1.OwnerReference, apis ...catalog.API) error {
	defs := make([]definition, len(apis))
	for i, a := range apis {
		var err error
		if defs[i], err = p.source.define(ctx, offer{api: a}, a.Version); err != nil {
			return err
		}
	}
	spec, err := typePolicy(defs)
	if err != nil || len(spec.Validations) == 0 {
		return err
	}
	name := api.TypePolicyName(owner.Name)
	meta := metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}}
	kind := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
	}
	err = p.upstream.apply(ctx, path.Join(policies, "validatingadmissionpolicies", name),
		admissionv1.ValidatingAdmissionPolicy{TypeMeta: kind("ValidatingAdmissionPolicy"), ObjectMeta: meta, Spec: spec})
	if err != nil {
		return ignoreNotFound(err) // The server has no such policies.
	}
	return p.upstream.apply(ctx, path.Join(policies, "validatingadmissionpolicybindings", name), admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: kind("ValidatingAdmissionPolicyBinding"), ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	})
}

// typePolicy lets a write pass that changes only metadata, so that an object which is wrong already can be deleted.
func typePolicy(defs []definition) (policy admissionv1.ValidatingAdmissionPolicySpec, _ error) {
	decoding.Lock()
	defer decoding.Unlock()
	var kinds []guardedKind
	var rules []admissionv1.NamedRuleWithOperations
	for _, def := range defs {
		var crd crdSpec
		if err := json.Unmarshal(def.spec, &crd); err != nil {
			return policy, err
		}
		root := *crd.Versions[0].Schema.OpenAPIV3Schema
		delete(root.Properties, "status")
		if fields := guardedFields(root, nil); fields != nil {
			kinds = append(kinds, guardedKind{schema.GroupResource{Group: crd.Group, Resource: crd.Names.Plural}, crd.Names.Kind, fields})
			rules = append(rules, admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{crd.Group}, APIVersions: []string{"*"}, Resources: []string{crd.Names.Plural}},
			}})
		}
	}
	if kinds == nil {
		return policy, nil
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore),
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "edited", Expression: "oldObject == null || object.metadata.generation != oldObject.metadata.generation"},
		},
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: rules},
		Variables:        typeVariables(kinds),
		Validations:      []admissionv1.Validation{{Expression: "variables.faults == ''", MessageExpression: "variables.faults.trim()"}},
	}, nil
}

type guardedKind struct {
	schema.GroupResource
	kind   string
	fields []guardedField
}

type guardedField struct {
	path   []string
	schema props
}

// guardedFields returns those that guard takes out.
func guardedFields(object props, within []string) (fields []guardedField) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := guardedField{append(slices.Clip(within), name), object.Properties[name]}
		if needsStrategy(field.schema) {
			fields = append(fields, field)
		} else {
			fields = append(fields, guardedFields(field.schema, field.path)...)
		}
	}
	return fields
}

package guard

import (
	"maps"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
)

// TypePolicy returns an admission policy, and its binding, that check the types of the fields which Strip takes out of
// these CRDs. Without that check, one value of the wrong type would break every typed client that lists the resource.
// Both objects are named after their owner, and are deleted with it. Both are nil if Strip takes nothing out.
func TypePolicy(owner metav1.OwnerReference, crds []apiextensionsv1.CustomResourceDefinitionSpec) (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding) {
	kinds := guardedKinds(crds)
	if len(kinds) == 0 {
		return nil, nil
	}
	meta := metav1.ObjectMeta{Name: api.TypePolicyName(owner.Name), OwnerReferences: []metav1.OwnerReference{owner}}
	policy := &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: meta,
		Spec:       policySpec(kinds),
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: meta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}
	return policy, binding
}

// guardedKind is a kind that has fields, outside its status, which Strip takes out.
type guardedKind struct {
	schema.GroupResource
	kind   string
	fields []guardedField
}

func guardedKinds(crds []apiextensionsv1.CustomResourceDefinitionSpec) (kinds []guardedKind) {
	for _, crd := range crds {
		root := props{Properties: maps.Clone(crd.Versions[0].Schema.OpenAPIV3Schema.Properties)}
		delete(root.Properties, "status")
		if fields := guardedFields(root, nil); fields != nil {
			kinds = append(kinds, guardedKind{schema.GroupResource{Group: crd.Group, Resource: crd.Names.Plural}, crd.Names.Kind, fields})
		}
	}
	return kinds
}

func policySpec(kinds []guardedKind) admissionv1.ValidatingAdmissionPolicySpec {
	var rules []admissionv1.NamedRuleWithOperations
	for _, k := range kinds {
		rules = append(rules, admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{k.Group}, APIVersions: []string{"*"}, Resources: []string{k.Resource}},
		}})
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore),
		// A write that changes only metadata passes, so that an object which is wrong already can still be deleted.
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "edited", Expression: "oldObject == null || object.metadata.generation != oldObject.metadata.generation"},
		},
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: rules},
		Variables:        typeVariables(kinds),
		Validations:      []admissionv1.Validation{{Expression: "variables.faults == ''", MessageExpression: "variables.faults.trim()"}},
	}
}

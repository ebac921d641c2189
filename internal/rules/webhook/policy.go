package webhook

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// PolicyKind is a kind of admission policy, and that of its bindings.
type PolicyKind struct{ Policies, Bindings, BindingKind string }

// PolicyKinds has all that Kubernetes has. An older kcp lacks the second.
var PolicyKinds = []PolicyKind{
	{"validatingadmissionpolicies", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"},
	{"mutatingadmissionpolicies", "mutatingadmissionpolicybindings", "MutatingAdmissionPolicyBinding"},
}

// Policy is the part of an admission policy, of either kind, that says what it judges.
type Policy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MatchConstraints admissionv1.MatchResources `json:"matchConstraints"`
	} `json:"spec"`
}

// PolicyBinding is the same part of a binding.
type PolicyBinding struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PolicyName     string                     `json:"policyName"`
		MatchResources admissionv1.MatchResources `json:"matchResources"`
	} `json:"spec"`
}

// Skipped says for which of the resources from an export the binding would apply the policy in a plain cluster, and what to
// do about that. It is empty if there is none.
func (b PolicyBinding) Skipped(p Policy, exported []schema.GroupResource) string {
	if b.Spec.PolicyName != p.Name || b.DeletionTimestamp != nil || p.DeletionTimestamp != nil {
		return ""
	}
	var missed []string
	for _, resource := range exported {
		if slices.ContainsFunc(writesTo(resource), func(w write) bool { return w.matches(p.Spec.MatchConstraints) && w.matches(b.Spec.MatchResources) }) {
			missed = append(missed, resource.String())
		}
	}
	if slices.Sort(missed); missed == nil {
		return ""
	}
	return fmt.Sprintf("kcp applies none of a workspace's admission policies to the kinds from an APIExport, so the binding %s cannot apply the policy %s to these: "+
		"list them in its excludeResourceRules, or ask the export's administrator to bind the policy in the export's workspace: %s", b.Name, p.Name, strings.Join(missed, ", "))
}

// write is a sort of request that admission sees.
type write struct {
	schema.GroupResource
	subresource string
	operation   admissionv1.OperationType
}

func writesTo(resource schema.GroupResource) []write {
	return []write{
		{resource, "", admissionv1.Create}, {resource, "", admissionv1.Update}, {resource, "", admissionv1.Delete},
		{resource, "status", admissionv1.Update}, {resource, "scale", admissionv1.Update},
	}
}

// matches reports whether it does for some object. Selectors and conditions are taken to let one through.
func (w write) matches(m admissionv1.MatchResources) bool {
	excluded := slices.ContainsFunc(m.ExcludeResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		return len(rule.ResourceNames) == 0 && w.meets(rule)
	})
	return !excluded && (len(m.ResourceRules) == 0 || slices.ContainsFunc(m.ResourceRules, w.meets))
}

func (w write) meets(rule admissionv1.NamedRuleWithOperations) bool {
	return names(rule.Operations, w.operation) && names(rule.APIGroups, w.Group) && slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		resource, subresource, _ := strings.Cut(pattern, "/")
		return names([]string{resource}, w.Resource) && names([]string{subresource}, w.subresource)
	})
}

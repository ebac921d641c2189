package webhook

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// RedirectorName names a target's Redirector.
func RedirectorName(target string) string { return api.ReservedPrefix + "conversions-" + target }

// Redirector returns the configuration by which an agent redirects CRDs as they are written. A CA injector's write
// then changes nothing, and so does not call for another. It spells out all defaults, to equal what is stored.
func Redirector(target *api.SyncTarget, gateway Gateway, address Address) *Configuration {
	c := written(RedirectorName(target.Name), target.Name, target.TypeMeta, target.ObjectMeta, []Hook{{
		Name:         "conversions." + api.Group,
		ClientConfig: admissionv1.WebhookClientConfig{URL: new(gateway.Of(address)), CABundle: gateway.CA},
		Rules: []admissionv1.RuleWithOperations{{
			// kcp 0.26 would drop the annotation from a CRD that is being created, and with it the name of the Service.
			Operations: []admissionv1.OperationType{admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups: []string{apiextensionsv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"customresourcedefinitions"},
				Scope: new(admissionv1.AllScopes),
			},
		}},
		MatchConditions:   []admissionv1.MatchCondition{{Name: api.Prefix + "converts", Expression: "has(object.spec.conversion) && has(object.spec.conversion.webhook)"}},
		NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Equivalent),
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(5)), SideEffects: new(admissionv1.SideEffectClassNone),
		ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy), AdmissionReviewVersions: []string{"v1"},
	}})
	c.TypeMeta = mutating
	return c
}

package webhook

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
)

// AdmissionName names the configuration by which a target's cluster has its say in each write.
func AdmissionName(target string) string { return api.ReservedPrefix + "admission-" + target }

// Admission returns that configuration, for some resources. It never blocks a write because something is away. It
// spells out all defaults, to equal what is stored.
func Admission(target *api.SyncTarget, gateway Gateway, address Address, agents Agents, resources []schema.GroupResource) *Configuration {
	hook := judging(target.Name+".cluster."+api.Group, gateway.Of(address), gateway.CA, agents.condition(), resources)
	c := written(AdmissionName(target.Name), target.Name, target.TypeMeta, target.ObjectMeta, []Hook{hook})
	c.TypeMeta = validating
	return c
}

var validating = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: Validating}

// givesGrace lets the hook hear of a deletion's grace period, which kcp would drop, and of its absence, which ends that of an
// earlier attempt. It leaves out the many deletions by agents and the garbage collector, which have a precondition and no grace period.
var givesGrace = admissionv1.MatchCondition{
	Name: api.Prefix + "gives-grace",
	Expression: `request.operation != "DELETE" || has(request.options) && request.options != null && ` +
		`(has(request.options.gracePeriodSeconds) || !has(request.options.preconditions))`,
}

func judging(name, url string, ca []byte, condition admissionv1.MatchCondition, resources []schema.GroupResource) Hook {
	var rules []admissionv1.RuleWithOperations
	for _, resource := range resources {
		rules = append(rules, admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}, Scope: new(admissionv1.NamespacedScope),
			},
		})
		if resource == corev1.Resource("pods") {
			rules[len(rules)-1].Operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete}
		}
	}
	return Hook{
		Name: name, Rules: rules, MatchConditions: []admissionv1.MatchCondition{condition, givesGrace},
		ClientConfig:      admissionv1.WebhookClientConfig{URL: &url, CABundle: ca},
		NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Equivalent),
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(10)), SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
}

package webhook

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
)

// AdmissionName names the configuration by which the clusters have their say in each write. All of a workspace's agents share it.
const AdmissionName = api.ReservedPrefix + "admission"

// OwnAdmissionName names the configuration that each agent below api.ProtocolFleet has for itself.
func OwnAdmissionName(target string) string { return AdmissionName + "-" + target }

// Admission returns that configuration as one target writes it, for some resources. It never blocks a write because something is
// away. It spells out all defaults, to equal what is stored.
func (h JudgingHook) Admission(target *api.SyncTarget, resources []schema.GroupResource) *Configuration {
	c := written(AdmissionName, target.Name, target.TypeMeta, target.ObjectMeta, []Hook{h.judging(resources)})
	c.TypeMeta = validating
	return c
}

// Covering returns a stored configuration with the resources that it lacks. None is ever taken out, since another cluster may sync it.
func Covering(stored *Configuration, resources []schema.GroupResource) *Configuration {
	wider := stored.DeepCopy()
	for i := range wider.Webhooks {
		wider.Webhooks[i].Rules = rulesFor(append(Covered(stored), resources...))
	}
	return wider
}

// Covered returns the resources of such a configuration, which may be nil.
func Covered(c *Configuration) (resources []schema.GroupResource) {
	for _, hook := range hooksOf(c) {
		for _, rule := range hook.Rules {
			if len(rule.APIGroups) == 1 && len(rule.Resources) == 1 {
				resources = append(resources, schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]})
			}
		}
	}
	return resources
}

var validating = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: Validating}

// givesGrace lets the hook hear of a deletion's grace period, which kcp would drop, and of its absence, which ends that of an
// earlier attempt. It leaves out the many deletions by agents and the garbage collector, which have a precondition and no grace period.
var givesGrace = admissionv1.MatchCondition{
	Name: api.Prefix + "gives-grace",
	Expression: `request.operation != "DELETE" || has(request.options) && request.options != null && ` +
		`(has(request.options.gracePeriodSeconds) || !has(request.options.preconditions))`,
}

func rulesFor(resources []schema.GroupResource) (rules []admissionv1.RuleWithOperations) {
	for i, resource := range resources {
		if slices.Contains(resources[:i], resource) {
			continue
		}
		rules = append(rules, admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}, Scope: new(admissionv1.NamespacedScope),
			},
		})
		if resource == api.Placements.GroupResource() {
			rules[len(rules)-1].Scope = new(admissionv1.ClusterScope)
		} else if resource == corev1.Resource("pods") {
			rules[len(rules)-1].Operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete}
		}
	}
	return rules
}

// judging knows the agents' writes by their field manager. Whoever borrows that hears of a refusal only later, by an Event.
func (h JudgingHook) judging(resources []schema.GroupResource) Hook {
	return Hook{
		Name: "clusters." + api.Group, Rules: rulesFor(resources), MatchConditions: []admissionv1.MatchCondition{unsigned, givesGrace},
		ClientConfig:      admissionv1.WebhookClientConfig{URL: new(h.URL + judgingPrefix + h.Secret), CABundle: h.CA},
		NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Equivalent),
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(10)), SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
}

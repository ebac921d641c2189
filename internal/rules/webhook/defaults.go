package webhook

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/defaults"
)

// DefaultsName names the configuration by which the gateway sets Kubernetes' defaults. All of a workspace's agents share it. kcp calls
// mutating hooks in the order of these names, and users' hooks expect an object that has its defaults.
const DefaultsName = "0-" + api.ReservedPrefix + "defaults"

const defaultsPath = "/kcp-syncer/defaults"

// OfDefaults returns the address with which the workspace's agents tell the gateway of a namespace's LimitRanges.
func (a Addresser) OfDefaults() Address { return a.sign("", "defaults") }

// ParseDefaultsPath reads a path at the gateway. The address is empty in the calls of an export's hook, which has no agent.
func ParseDefaultsPath(path string) (_ Address, ok bool) {
	rest, ok := strings.CutPrefix(path, defaultsPath)
	address, _ := ParseAddress(rest)
	return address, ok
}

// DefaultsKey returns the Tail of the address in a stored configuration, which may be nil.
func DefaultsKey(c *Configuration) string {
	for _, hook := range hooksOf(c) {
		if _, rest, found := strings.Cut(ptr.Deref(hook.ClientConfig.URL, ""), defaultsPath); found {
			address, _ := ParseAddress(rest)
			return address.Tail
		}
	}
	return ""
}

// Defaults returns that configuration as one target writes it.
func Defaults(target *api.SyncTarget, gateway Gateway, address Address) *Configuration {
	c := written(DefaultsName, target.Name, target.TypeMeta, target.ObjectMeta, []Hook{defaulting(gateway, address.path())})
	c.TypeMeta = mutating
	return c
}

// Defaults returns the configuration for the kinds of an export.
func (h JudgingHook) Defaults(export metav1.OwnerReference) *Configuration {
	return &Configuration{
		TypeMeta:   mutating,
		ObjectMeta: metav1.ObjectMeta{Name: DefaultsName + "-" + export.Name, OwnerReferences: []metav1.OwnerReference{export}},
		Webhooks:   []Hook{defaulting(h.Gateway, "")},
	}
}

var mutating = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: Mutating}

// defaulting never blocks a write. kcp calls it again if a later hook has added something, such as a container. It spells out all
// defaults, to equal what is stored.
func defaulting(gateway Gateway, address string) Hook {
	var rules []admissionv1.RuleWithOperations
	for _, resource := range defaults.Resources() {
		rules = append(rules, admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource},
				Scope: new(admissionv1.NamespacedScope),
			},
		})
	}
	return Hook{
		Name: "defaults." + api.Group, Rules: rules, MatchConditions: []admissionv1.MatchCondition{unsigned},
		ClientConfig:      admissionv1.WebhookClientConfig{URL: new(gateway.URL + defaultsPath + address), CABundle: gateway.CA},
		NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Exact),
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(3)), SideEffects: new(admissionv1.SideEffectClassNone),
		ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy), AdmissionReviewVersions: []string{"v1"},
	}
}

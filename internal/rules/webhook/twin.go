package webhook

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// infix makes a twin sort right after its original. Mutating hooks run in the order of those names.
const infix = "--" + api.ReservedPrefix

var mute = admissionv1.MatchCondition{Name: api.MatchTwinned, Expression: "false"}

// TwinName names a target's twin of a configuration.
func TwinName(original, target string) string { return original + infix + target }

// OriginalName returns the original's name for that of a twin, and any other name as it is.
func OriginalName(name string) string {
	original, _, _ := strings.Cut(name, infix)
	return original
}

// Family is a configuration and its twins, as one target sees them. Any of them may be missing.
type Family struct {
	Target         string
	Original, Twin *Configuration
	// Others are the twins of other targets.
	Others []*Configuration
}

// FamilyOf picks that of one original from configurations of one kind.
func FamilyOf(original, target string, all []*Configuration) Family {
	f := Family{Target: target}
	for _, c := range all {
		switch writer, written := c.Labels[api.LabelTwin]; {
		case !written && c.Name == original:
			f.Original = c
		case !written || c.Name != TwinName(original, writer):
		case writer == target:
			f.Twin = c
		default:
			f.Others = append(f.Others, c)
		}
	}
	return f
}

// Twinned reports whether this target's twin has the hook.
func (f Family) Twinned(hook string) bool { return has(hooksOf(f.Twin), hook) }

// TwinnedElsewhere reports whether another target's has.
func (f Family) TwinnedElsewhere(hook string) bool {
	return slices.ContainsFunc(f.Others, func(twin *Configuration) bool { return has(twin.Webhooks, hook) })
}

func has(hooks []Hook, name string) bool {
	return slices.ContainsFunc(hooks, func(h Hook) bool { return h.Name == name })
}

// Twin returns the hook that is called in the original's place.
func (c Call) Twin(gateway Gateway, address Address, agents Agents) Hook {
	twin := *c.DeepCopy()
	twin.ClientConfig = admissionv1.WebhookClientConfig{URL: new(gateway.Of(address)), CABundle: gateway.CA}
	twin.MatchConditions = append(without(twin.MatchConditions, mute.Name), agents.condition())
	return twin
}

// Plan lists writes in the order in which they must be made, so that no hook is ever muted without a twin.
type Plan struct {
	// Unmute is a patch of the original.
	Unmute []Operation
	// Twin is what this target's should be. Nil means none.
	Twin *Configuration
	// Mute is a patch of the original.
	Mute []Operation
}

// Plan returns the writes after which this target's twin has exactly these hooks.
func (f Family) Plan(hooks []Hook) (p Plan) {
	for i, hook := range hooksOf(f.Original) {
		own := without(hook.MatchConditions, mute.Name)
		switch muted := slices.Contains(hook.MatchConditions, mute); {
		case has(hooks, hook.Name) && !muted:
			p.Mute = append(p.Mute, setConditions(i, append(own, mute)))
		case !has(hooks, hook.Name) && muted && !f.TwinnedElsewhere(hook.Name):
			p.Unmute = append(p.Unmute, setConditions(i, own))
		}
	}
	if len(hooks) > 0 {
		p.Twin = written(TwinName(f.Original.Name, f.Target), f.Target, f.Original.TypeMeta, f.Original.ObjectMeta, hooks)
		p.Twin.TypeMeta = f.Original.TypeMeta
	}
	return p
}

// written returns a configuration of a target's. It has none of its owner's labels or annotations, by which CA
// injectors and pruners would take it up.
func written(name, target string, ownerType metav1.TypeMeta, owner metav1.ObjectMeta, hooks []Hook) *Configuration {
	return &Configuration{Webhooks: hooks, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{api.LabelTwin: target},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: ownerType.APIVersion, Kind: ownerType.Kind, Name: owner.Name, UID: owner.UID}},
	}}
}

// Difference returns the patch that makes one configuration of a target's into another, or nil.
func Difference(have, want *Configuration) []Operation {
	if equality.Semantic.DeepEqual(have.Webhooks, want.Webhooks) && equality.Semantic.DeepEqual(have.OwnerReferences, want.OwnerReferences) {
		return nil
	}
	return []Operation{
		{"add", "/webhooks", want.Webhooks}, {"add", "/metadata/ownerReferences", want.OwnerReferences},
		{"add", "/metadata/labels/" + strings.ReplaceAll(api.LabelTwin, "/", "~1"), want.Labels[api.LabelTwin]},
	}
}

func setConditions(hook int, conditions []admissionv1.MatchCondition) Operation {
	return Operation{"add", fmt.Sprintf("/webhooks/%d/matchConditions", hook), conditions}
}

func without(conditions []admissionv1.MatchCondition, name string) []admissionv1.MatchCondition {
	return slices.DeleteFunc(append([]admissionv1.MatchCondition{}, conditions...), func(c admissionv1.MatchCondition) bool { return c.Name == name })
}

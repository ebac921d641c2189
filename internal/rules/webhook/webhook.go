// Package webhook has the rules for webhooks that name a Service. kcp cannot call those, since the Service exists
// only in a cluster. So an admission hook is muted and gets a twin that names the gateway, and a CRD's conversion
// is redirected there.
package webhook

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
)

// The two kinds of webhook configuration.
const (
	Mutating   = "MutatingWebhookConfiguration"
	Validating = "ValidatingWebhookConfiguration"
)

// Resources are those of the two kinds.
var Resources = map[string]schema.GroupVersionResource{
	Mutating:   admissionv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"),
	Validating: admissionv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"),
}

// Configuration and Hook stand for both kinds: a validating hook has no field that a mutating one lacks.
type (
	Configuration = admissionv1.MutatingWebhookConfiguration
	Hook          = admissionv1.MutatingWebhook
)

// Operation is one of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Call is an admission hook that is to be called through a Service.
type Call struct {
	Hook
	Route Route
}

// Calls lists those of a configuration, which may be nil.
func Calls(c *Configuration) []Call {
	var calls []Call
	for _, hook := range hooksOf(c) {
		if s := hook.ClientConfig.Service; s != nil {
			calls = append(calls, Call{hook, newRoute(s.Namespace, s.Name, s.Port, s.Path)})
		}
	}
	return calls
}

func hooksOf(c *Configuration) []Hook {
	if c == nil {
		return nil
	}
	return c.Webhooks
}

// Unreachable says what is wrong where no gateway passes calls on, and what to do.
func (c Call) Unreachable() error {
	return fmt.Errorf("the webhook %s points at the synced Service %s, which kcp cannot call, so the writes that it covers fail or go unchecked. "+
		"Run a gateway with --webhook-listen, and the agent with --gateway. "+
		"Or, if its controller can run without it, keep the webhook's Deployment upstream with the label %s=\"\" and delete this configuration; "+
		"else give it a clientConfig.url that kcp can reach", c.Name, c.Route.Service, api.LabelTarget)
}

// Package webhook finds the admission webhooks of a workspace that kcp cannot call: those that name a
// Service, which exists only in a cluster.
package webhook

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// Resources are the two kinds of webhook configuration, by the name of their kind.
var Resources = map[string]schema.GroupVersionResource{
	"MutatingWebhookConfiguration":   admissionv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"),
	"ValidatingWebhookConfiguration": admissionv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"),
}

// Call is a webhook that is to be called through a Service.
type Call struct {
	Webhook            string
	Namespace, Service string
	// Registered says that it has rules, and so stands in the way already. Many controllers add those themselves.
	Registered bool
}

// Calls lists those of one configuration.
func Calls(configuration *unstructured.Unstructured) []Call {
	var calls []Call
	for _, hook := range field.Path("webhooks").Maps(configuration.Object) {
		if service := field.Path("clientConfig.service.name").Text(hook); service != "" {
			calls = append(calls, Call{
				Webhook: field.Path("name").Text(hook), Namespace: field.Path("clientConfig.service.namespace").Text(hook),
				Service: service, Registered: len(field.Path("rules").Maps(hook)) > 0,
			})
		}
	}
	return calls
}

// Error says what is wrong, and what to do.
func (c Call) Error() string {
	return fmt.Sprintf("the webhook %s points at the synced Service %s/%s, which kcp cannot call, so the writes that it covers fail or go unchecked. "+
		"If its controller can run without it, keep the webhook's Deployment upstream with the label %s=\"\" and delete this configuration; "+
		"else give it a clientConfig.url that kcp can reach", c.Webhook, c.Namespace, c.Service, api.LabelTarget)
}

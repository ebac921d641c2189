package webhook

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	ct "github.com/kcp-syncer/syncer/internal/controller/controllertest"
)

func TestReconcile(t *testing.T) {
	const (
		start  = `ValidatingWebhookConfiguration guard {webhooks: [{name: a, clientConfig: {service: {namespace: shop, name: hook}}`
		synced = `Service hook {metadata: {finalizers: [kcp-syncer.dev/east]}}`
	)
	for name, c := range map[string]ct.Case{
		"a synced Service":    {Upstream: []string{start + `, rules: [{}]}]}`, synced}, Err: api.ReasonWebhook},
		"one that is not":     {Upstream: []string{start + `, rules: [{}]}]}`, "Service hook"}},
		"a hook with no rule": {Upstream: []string{start + `}]}`, synced}},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			webhooks := New(w.Workspace)
			configurations := webhooks.Configurations["ValidatingWebhookConfiguration"]
			ct.Fill(t.Context(), configurations)
			ct.Reconcile(w, webhooks.Reconcile, controller.Ref{Resource: configurations.Resource.GroupResource().String(), Name: "guard"})
		})
	}
}

package webhook

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

const (
	converting = `CustomResourceDefinition gadgets {spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {` + target + `, caBundle: cG9k}}}}}`
	redirected = `CustomResourceDefinition gadgets {
  metadata: {annotations: {kcp-syncer.dev/conversion: '{"service": {"namespace": "shop", "name": "hook"}, "caBundle": "cG9k", "target": "east"}'}},
  spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {url: "https://before/kcp-syncer/gateway/old"}}}}}`
)

func TestConversions(t *testing.T) {
	const nudge, restore = "upstream patch customresourcedefinitions/gadgets {}", "upstream metadata/annotations/kcp-syncer.dev~1conversion"
	for name, c := range map[string]struct {
		ct.Case
		callback *webhook.Gateway
		routes   int
	}{
		"kcp does not call the agent": {ct.Case{Upstream: []string{converting, held}, Writes: []string{nudge}, Err: "--webhook-url"}, listening, 1},
		"another cluster's Service":   {ct.Case{Upstream: []string{converting, wests}}, listening, 0},
		"no tunnel changes nothing":   {ct.Case{Upstream: []string{redirected, held}}, nil, 1},
		"the Service has left":        {ct.Case{Upstream: []string{redirected}, Writes: []string{restore}}, nil, 0},
		"a gateway with no listener":  {ct.Case{Upstream: []string{redirected, held}, Writes: []string{restore}}, &webhook.Gateway{}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w, controllers := start(t, c.Case, c.callback)
			ct.Reconcile(w, controllers.Conversions.Reconcile, refOf(controllers.CRDs, "gadgets"))
			if got := controllers.Routes.Count(); got != c.routes {
				t.Errorf("%d routes are served, want %d", got, c.routes)
			}
		})
	}
}

func TestRedirector(t *testing.T) {
	const own = `MutatingWebhookConfiguration kcp-syncer-conversions-east {metadata: {labels: {kcp-syncer.dev/twin: east}}}`
	for name, c := range map[string]struct {
		ct.Case
		callback *webhook.Gateway
	}{
		"no CRD needs it":   {ct.Case{}, listening},
		"one does":          {ct.Case{Upstream: []string{redirected}, Writes: []string{"upstream create mutatingwebhookconfigurations/kcp-syncer-conversions-east"}}, listening},
		"no tunnel":         {ct.Case{Upstream: []string{redirected, own}}, nil},
		"the last has gone": {ct.Case{Upstream: []string{own}, Writes: []string{"upstream delete mutatingwebhookconfigurations/kcp-syncer-conversions-east"}}, listening},
	} {
		t.Run(name, func(t *testing.T) {
			w, controllers := start(t, c.Case, c.callback)
			ct.Reconcile(w, controllers.Redirector.Reconcile, struct{}{})
		})
	}
}

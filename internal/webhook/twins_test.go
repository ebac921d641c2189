package webhook

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/placement/placementtest"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

const (
	held   = `Service hook {metadata: {finalizers: [kcp-syncer.dev/east]}}`
	wests  = `Service hook {metadata: {labels: {kcp-syncer.dev/target: west}, finalizers: [kcp-syncer.dev/west]}}`
	target = `service: {namespace: shop, name: hook}`
)

var listening = &webhook.Gateway{URL: "https://gateway", CA: []byte("gateway")}

// noCopies stands in for the syncing of a workspace in which nothing is needed.
type noCopies struct{ Copies }

func (noCopies) Needed(workspace.Ref) bool { return false }

// start gives the controllers a gateway's callback. Nil stands for a gateway that has not been reached.
func start(t *testing.T, c ct.Case, callback *webhook.Gateway) (*ct.World, *Controllers) {
	w := c.Start(t)
	w.Options.Gateway = "https://gateway"
	controllers := New(w.Views, w.Reporter, Peers{Copies: noCopies{}, Fleet: placementtest.Start(t, w), Callbacks: &tunnel.Callbacks{}})
	if callback != nil {
		controllers.Callbacks.Set("replica", callback)
	}
	for _, configurations := range controllers.Configurations {
		ct.Fill(t.Context(), configurations)
	}
	return w, controllers
}

func TestTwins(t *testing.T) {
	const (
		hook  = `ValidatingWebhookConfiguration guard {webhooks: [{name: a, clientConfig: {` + target + `}`
		plain = hook + `, rules: [{}]}]}`
		muted = hook + `, rules: [{}], matchConditions: [{name: kcp-syncer.dev/twinned, expression: "false"}]}]}`

		create, remove = "upstream create validatingwebhookconfigurations/guard--kcp-syncer-east", "upstream delete validatingwebhookconfigurations/guard--kcp-syncer-east"
		mute           = `upstream webhooks/0/matchConditions validatingwebhookconfigurations/guard [{"name":"kcp-syncer.dev/twinned"`
		unmute         = "upstream webhooks/0/matchConditions validatingwebhookconfigurations/guard []"
		update         = `upstream webhooks validatingwebhookconfigurations/guard--kcp-syncer-east [{"name":"a","clientConfig":{"url":"https://`
	)
	twin := func(target string) string {
		return `ValidatingWebhookConfiguration guard--kcp-syncer-` + target + ` {metadata: {labels: {kcp-syncer.dev/twin: ` + target +
			`}}, webhooks: [{name: a, clientConfig: {url: "https://before/kcp-syncer/gateway/old"}}]}`
	}
	for name, c := range map[string]struct {
		ct.Case
		callback *webhook.Gateway
		routes   int
	}{
		"the twin comes before the mute":  {ct.Case{Upstream: []string{plain, held}, Writes: []string{create, mute}}, listening, 1},
		"a Service about to be held":      {ct.Case{Upstream: []string{plain, "Service hook"}, Writes: []string{create, mute}}, listening, 1},
		"another cluster's Service":       {ct.Case{Upstream: []string{plain, wests}}, listening, 0},
		"a mute that was written over":    {ct.Case{Upstream: []string{plain, held, twin("east")}, Writes: []string{update + "gateway/", mute}}, listening, 1},
		"the mute goes before the twin":   {ct.Case{Upstream: []string{muted, twin("east")}, Writes: []string{unmute, remove}}, listening, 0},
		"a move leaves the mute":          {ct.Case{Upstream: []string{muted, wests, twin("east"), twin("west")}, Writes: []string{remove}}, listening, 0},
		"a mute with no twin":             {ct.Case{Upstream: []string{muted}, Writes: []string{unmute}}, listening, 0},
		"the original is gone":            {ct.Case{Upstream: []string{held, twin("east")}, Writes: []string{remove}}, listening, 0},
		"no tunnel keeps the twin's URL":  {ct.Case{Upstream: []string{muted, held, twin("east")}, Writes: []string{update + "before/"}}, nil, 1},
		"no tunnel and no twin":           {ct.Case{Upstream: []string{plain, held}, Err: "until the agent has reached the gateway"}, nil, 0},
		"a gateway with no listener":      {ct.Case{Upstream: []string{muted, held, twin("east")}, Writes: []string{unmute, remove}, Err: api.ReasonWebhook}, &webhook.Gateway{}, 0},
		"no listener, and a hook of none": {ct.Case{Upstream: []string{hook + `}]}`, held}}, &webhook.Gateway{}, 0},
		"the twin outlasts a cold cache":  {ct.Case{Upstream: []string{muted, twin("east")}, Unlisted: "pods", Writes: []string{update + "gateway/"}}, listening, 1},
		"the twin outlasts what must still leave": {ct.Case{
			Upstream: []string{muted, twin("east"), `Pod hook {metadata: {finalizers: [kcp-syncer.dev/east], ` + ct.Deleting + `}}`}, Writes: []string{update + "gateway/"},
		}, listening, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w, controllers := start(t, c.Case, c.callback)
			ct.Reconcile(w, controllers.Twins.Reconcile, refOf(controllers.Configurations[webhook.Validating], "guard"))
			if got := controllers.Routes.Count(); got != c.routes {
				t.Errorf("%d routes are served, want %d", got, c.routes)
			}
		})
	}
}

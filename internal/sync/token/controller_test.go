package token

import (
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

func list(items ...string) []string { return items }

func TestReconcile(t *testing.T) {
	const anchorName = "kcp-syncer-anchor-east"
	token := translate.Token{Account: "default"}
	secret, anchor := ct.Ref("secrets", token.SecretName()), ct.Ref("secrets", anchorName)
	anchored, issued := list("Secret "+anchorName), list("upstream create serviceaccounts/default token", "cluster apply secrets/"+secret.Name)
	for name, c := range map[string]struct {
		ct.Case
		ref            workspace.Ref
		needed, renews bool
	}{
		"a token is issued once":        {ct.Case{Upstream: anchored, Writes: issued}, secret, true, true},
		"in a pause too":                {ct.Case{Spec: api.Switches{Paused: true}, Upstream: anchored, Writes: issued}, secret, true, true},
		"one that was changed, anew":    {ct.Case{Upstream: anchored, Copies: list("Secret " + secret.Name), Writes: issued}, secret, true, true},
		"none that nothing needs":       {ct.Case{Upstream: anchored}, secret, false, false},
		"none without its account":      {ct.Case{Upstream: append(anchored, "-ServiceAccount default")}, secret, true, false},
		"none before its anchor":        {ct.Case{Outcomes: map[string]error{"secrets": queue.ErrWaiting}, Err: "waiting"}, secret, true, false},
		"an anchor is made once":        {ct.Case{Writes: list("upstream create secrets/" + anchorName)}, anchor, true, false},
		"none for a deleted SyncTarget": {ct.Case{Unseen: list("-SyncTarget east"), Err: "was deleted"}, anchor, true, false},
		"the CA":                        {ct.Case{Writes: list("cluster apply configmaps/")}, ct.Ref("configmaps", translate.CAConfigMap), true, false},
		"a user's of such a name": {
			ct.Case{Upstream: list("Secret kcp-syncer-mine {metadata: {labels: {kcp-syncer.dev/target: east}}}"), Err: api.ReasonInvalid},
			ct.Ref("secrets", "kcp-syncer-mine"), false, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, expiries := c.Start(t), &Expiries{}
			if c.needed {
				w.Needs.Declare(ct.Ref("pods", "user"), []workspace.Ref{c.ref}, token)
			}
			turn := ct.Reconcile(w, New(w.Views, Peers{Needs: w.Needs, Usage: w.Usage, Endpoint: func() kubeconfig.Endpoint { return ct.Endpoint }, Expiries: expiries}).Reconcile, c.ref)
			// The token lasts an hour.
			if renews := turn.Delay() > 20*time.Minute && turn.Delay() <= 30*time.Minute; renews != c.renews || expiries.First().IsZero() == c.renews {
				t.Errorf("it comes back after %s, and the first expiry is %s", turn.Delay(), expiries.First())
			}
		})
	}
}

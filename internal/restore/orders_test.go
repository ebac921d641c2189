package restore

import (
	"testing"

	ct "github.com/kcp-syncer/syncer/internal/controller/controllertest"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

func TestMayBeOrder(t *testing.T) {
	const (
		plain  = "Pod web {metadata: {generation: 1}}"
		mirror = "Pod web {metadata: {annotations: {kcp-syncer.dev/mirror: east/web/cluster-web}}}"
		gated  = "Pod web {metadata: {generation: 1}, spec: {readinessGates: [{conditionType: a}]}}"
	)
	cached := func(text string) *watch.Object {
		if text == "" {
			return nil
		}
		return ct.Case{Upstream: []string{text}}.Start(t).Resources.Get("pods").Upstream.Get("shop", "web")
	}
	for name, c := range map[string]struct {
		before, after string
		listed, want  bool
	}{
		"a creation":            {after: plain, want: true},
		"a removal":             {before: plain, want: true},
		"a deletion":            {before: plain, after: "Pod web {metadata: {generation: 1, " + ct.Deleting + "}}", want: true},
		"an edit":               {before: plain, after: "Pod web {metadata: {generation: 2}}", want: true},
		"a label":               {before: plain, after: "Pod web {metadata: {generation: 1, labels: {a: b}}}", want: true},
		"another's finalizer":   {before: "Pod web {metadata: {generation: 1, finalizers: [kcp-syncer.dev/west]}}", after: plain, want: true},
		"without a generation":  {before: "Pod web", after: "Pod web", want: true},
		"a status with gates":   {before: gated, after: gated, want: true},
		"whatever a list shows": {before: plain, after: plain, listed: true, want: true},
		"the agent's finalizer": {before: plain, after: "Pod web {metadata: {generation: 1, finalizers: [kcp-syncer.dev/east]}}"},
		"a status":              {before: plain, after: "Pod web {metadata: {generation: 1}, status: {phase: Running}}"},
		"a mirror that comes":   {after: mirror},
		"a mirror that goes":    {before: mirror},
	} {
		if got := MayBeOrder(watch.Change{Before: cached(c.before), After: cached(c.after), Listed: c.listed}, "east"); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

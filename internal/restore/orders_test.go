package restore

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func TestClassify(t *testing.T) {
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
	running := ct.Case{Copies: []string{`Pod web {metadata: {annotations: {kcp-syncer.dev/upstream-generation: "2"}}}`}}
	copies := map[bool]*watch.Object{true: running.Start(t).Resources.Get("pods").Cluster.Get("shop", "web")}
	for name, c := range map[string]struct {
		before, after  string
		listed, copied bool
		want           order
	}{
		"a creation":              {after: plain, want: otherOrder},
		"a removal":               {before: plain, want: otherOrder},
		"a deletion":              {before: plain, after: "Pod web {metadata: {generation: 1, " + ct.Deleting + "}}", want: otherOrder},
		"an edit":                 {before: plain, after: "Pod web {metadata: {generation: 2}}", want: otherOrder},
		"an edit of what runs":    {before: plain, after: "Pod web {metadata: {generation: 3}}", copied: true, want: specEdit},
		"one that the copy hides": {before: plain, after: "Pod web {metadata: {generation: 2}}", copied: true, want: otherOrder},
		"one with a move":         {before: plain, after: "Pod web {metadata: {generation: 3, labels: {kcp-syncer.dev/target: west}}}", copied: true, want: otherOrder},
		"an annotation":           {before: plain, after: "Pod web {metadata: {generation: 1, annotations: {a: b}}}", want: otherOrder},
		"a shown annotation":      {before: plain, after: "Pod web {metadata: {generation: 1, annotations: {example.com/revision: b}}}"},
		"a label":                 {before: plain, after: "Pod web {metadata: {generation: 1, labels: {a: b}}}", want: otherOrder},
		"another's finalizer":     {before: "Pod web {metadata: {generation: 1, finalizers: [kcp-syncer.dev/west]}}", after: plain, want: otherOrder},
		"without a generation":    {before: "Pod web", after: "Pod web", want: otherOrder},
		"a status with gates":     {before: gated, after: gated, want: otherOrder},
		"whatever a list shows":   {before: plain, after: plain, listed: true, want: otherOrder},
		"the agent's finalizer":   {before: plain, after: "Pod web {metadata: {generation: 1, finalizers: [kcp-syncer.dev/east]}}"},
		"a status":                {before: plain, after: "Pod web {metadata: {generation: 1}, status: {phase: Running}}"},
		"a mirror that comes":     {after: mirror},
		"a mirror that goes":      {before: mirror},
	} {
		if got := classify(watch.Change{Before: cached(c.before), After: cached(c.after), Listed: c.listed}, copies[c.copied], "east", "example.com/revision"); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}

func TestOnlyRollsOut(t *testing.T) {
	cached := func(metadata string) *watch.Object {
		return ct.Case{Upstream: []string{"Pod web {metadata: {" + metadata + "}}"}}.Start(t).Resources.Get("pods").Upstream.Get("shop", "web")
	}
	for after, want := range map[string]bool{
		"annotations: {kcp-syncer.dev/rollout: b}":                              true,
		"annotations: {kcp-syncer.dev/rollout: a}":                              false,
		"annotations: {kcp-syncer.dev/rollout: b, kcp-syncer.dev/placed: east}": false,
		"annotations: {kcp-syncer.dev/rollout: b}, labels: {a: b}":              false,
	} {
		if got := onlyRollsOut(watch.Change{Before: cached("annotations: {kcp-syncer.dev/rollout: a}"), After: cached(after)}); got != want {
			t.Errorf("%s: got %t", after, got)
		}
	}
}

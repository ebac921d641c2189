package translate

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

func TestAGateIsItsFirstWriters(t *testing.T) {
	const pod = `{metadata: {annotations: {kcp-syncer.dev/gates: %q}}, spec: {readinessGates: [{conditionType: %s}]}, status: {conditions: [%s]}}`
	const open, shut = `{type: warm, status: "True"}`, `{type: warm, status: "False"}`
	for name, c := range map[string]struct {
		gate, record, upstream, cluster string
		pending                         int
	}{
		"a new condition":          {"warm", "", open, "", 1},
		"one that has arrived":     {"warm", "warm", open, open, 0},
		"upstream's, changed":      {"warm", "warm", shut, open, 1},
		"the cluster's":            {"warm", "", open, shut, 0},
		"one that is no gate":      {"other", "", open, "", 0},
		"the kubelet's, as a gate": {"Ready", "", `{type: Ready, status: "True"}`, "", 0},
	} {
		got := PendingGates(kinds.PodKind, parse(t, fmt.Sprintf(pod, "", c.gate, c.upstream)), parse(t, fmt.Sprintf(pod, c.record, c.gate, c.cluster)))
		if len(got) != c.pending {
			t.Errorf("%s: got %v, want %d", name, got, c.pending)
		}
	}
}

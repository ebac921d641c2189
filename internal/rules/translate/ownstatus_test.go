package translate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestWhatWasWrittenUpstreamStays(t *testing.T) {
	const mine, theirs = "{type: Mine}", "{type: Theirs}"
	for name, c := range map[string]struct {
		shown, upstreamWrote, recorded string
		cluster                        string
		clusterWrote                   bool
		want, record                   string
	}{
		"over the first status":          {shown: "phase: Running", upstreamWrote: "phase", cluster: "phase: Pending, qos: a", want: "phase: Running, qos: a"},
		"beside the cluster's":           {shown: "lb: {ip: a}", upstreamWrote: "lb", cluster: "lb: {}, note: b", clusterWrote: true, want: "lb: {ip: a}, note: b"},
		"not over the cluster's":         {shown: "lb: {ip: a}", upstreamWrote: "lb", cluster: "lb: {ip: b}", clusterWrote: true, want: "lb: {ip: b}"},
		"nor over a count that is zero":  {shown: "ready: 5", upstreamWrote: "ready", cluster: "replicas: 1", clusterWrote: true, want: "replicas: 1"},
		"what the cluster withdraws":     {shown: "lb: {ip: b}, note: a", upstreamWrote: "note", cluster: "lb: {}", want: "lb: {}, note: a"},
		"the only conditions":            {shown: "conditions: [" + mine + "]", upstreamWrote: "conditions", cluster: "replicas: 1", clusterWrote: true, want: "replicas: 1, conditions: [" + mine + "]"},
		"a condition that was withdrawn": {shown: "conditions: [" + theirs + ", " + mine + "]", upstreamWrote: "conditions", recorded: "Theirs", want: "conditions: [" + mine + "]"},
		"a condition beside the cluster's": {
			shown: "conditions: [" + mine + "]", upstreamWrote: "conditions", cluster: "conditions: [" + theirs + "]", clusterWrote: true,
			want: "conditions: [" + mine + ", " + theirs + "]", record: "Theirs",
		},
		"also once the agent has written the list": {
			shown: "conditions: [" + mine + ", " + theirs + "]", recorded: "Theirs", cluster: "conditions: [{type: Next}]", clusterWrote: true,
			want: "conditions: [" + mine + ", {type: Next}]", record: "Theirs,Next",
		},
	} {
		upstream := parse(t, fmt.Sprintf("{metadata: {annotations: {%s: %q}}, status: {%s}}", api.AnnotationConditions, c.recorded, c.shown))
		cluster, writers := parse(t, "{"+c.cluster+"}").Object, StatusWriters{Upstream: strings.Fields(c.upstreamWrote), Cluster: c.clusterWrote}
		if diff := cmp.Diff(parse(t, "{"+c.want+"}").Object, KeepOwnStatus(upstream, cluster, writers)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if got := ConditionsRecord(upstream, cluster, writers); got != c.record {
			t.Errorf("%s: the record is %q, want %q", name, got, c.record)
		}
	}
}

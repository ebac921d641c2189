package translate

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLostStatus(t *testing.T) {
	const (
		running = `status: {phase: Running, podIP: 10.0.0.1, containerStatuses: [{ready: true}], conditions: [{type: Ready, status: "True"}]}`
		lost    = `status: {phase: Unknown, podIP: 10.0.0.1, containerStatuses: [{ready: false}], reason: ClusterLost,
  message: "The agent of the cluster east does not report, so it is not known whether this Pod runs.",
  conditions: [{type: Ready, status: "False", reason: ClusterLost, lastTransitionTime: "2030-01-01T00:00:00Z"}]}`
	)
	for before, after := range map[string]string{running: lost, lost: "", "status: {phase: Succeeded}": "", "": ""} {
		got := LostStatus(fromYAML(t, before), "east", time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		if diff := cmp.Diff(statusOf(fromYAML(t, after)), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", before, diff)
		}
	}
}

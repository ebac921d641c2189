package capacity

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func TestPodTakesRoomOnlyWhereItCanRun(t *testing.T) {
	turnedDown := func(causes string) string {
		return `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "0/2 nodes are available: ` + causes + `"}]`
	}
	for name, c := range map[string]struct {
		spec, status string
		takes        bool
	}{
		"running":               {"nodeName: only", "", true},
		"finished":              {"nodeName: only", "phase: Succeeded", false},
		"on another node":       {"nodeName: other", "", false},
		"new":                   {"", "", true},
		"selecting the node":    {"nodeSelector: {zone: a}", "", true},
		"selecting no node":     {"nodeSelector: {zone: b}", "", false},
		"gated":                 {"schedulingGates: [{name: quota}]", "", false},
		"waiting for room":      {"", turnedDown("2 Insufficient cpu."), true},
		"waiting for a volume":  {"", turnedDown("pod has unbound immediate PersistentVolumeClaims."), false},
		"waiting for elsewhere": {"nodeSelector: {zone: b}", turnedDown("1 Insufficient cpu, 1 node(s) didn't match Pod's node affinity/selector."), false},
	} {
		t.Run(name, func(t *testing.T) {
			pods := workspacetest.Case{Cluster: []string{
				`Pod p {spec: {containers: [{name: app, resources: {requests: {cpu: "1"}}}], ` + c.spec + `}, status: {` + c.status + `}}`,
				// Only its content is used, which is that of a Node.
				`Pod only {metadata: {labels: {zone: a}}, status: {allocatable: {cpu: "3", pods: "9"}, conditions: [{type: Ready, status: "True"}]}}`,
			}}.Start(t).Resources.Get(kinds.Pods).Cluster
			pod := *pods.Get("shop", "p")
			pod.Notes = NotePod(&pod)
			room := surveyOf([]*watch.Object{trimNode(pods.Get("shop", "only"))}, []*watch.Object{&pod}).room
			if free, want := room[0].Free["cpu"], map[bool]int64{true: 2000, false: 3000}[c.takes]; free != want {
				t.Errorf("%dm are free, want %dm", free, want)
			}
		})
	}
}

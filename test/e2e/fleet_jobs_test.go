package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// withNode returns a target in a cluster of its own, whose one Node has some CPUs and no kubelet.
func (f fleet) withNode(target string, cpus int) *harness.Env {
	env := f.WithTarget(target).WithNewCluster()
	env.Down.Apply(`{apiVersion: v1, kind: Node, metadata: {name: only, labels: {site: ` + target + `}}}`)
	env.Down.SetStatus("node/only", fmt.Sprintf(`{allocatable: {cpu: "%d", pods: "110"}, conditions: [{type: Ready, status: "True"}]}`, cpus))
	env.Down.Patch("node/only", `spec: {taints: null}`)
	return env
}

func applyQueuedJob(up *harness.Side, name, podSpec string) {
	up.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: ` + name + `, labels: {kcp-syncer.dev/placement: batch}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: a, resources: {limits: {cpu: "1"}}}], ` + podSpec + `}}}}`)
}

func TestJobsWaitForTheFirstClusterWithRoom(t *testing.T) {
	f := newFleet(t)
	f.join(f.withNode("east", 2), "--resources=jobs")
	f.join(f.withNode("west", 2), "--resources=jobs")
	f.targets["east"].Down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: operators},
  spec: {nodeName: only, containers: [{name: app, image: a, resources: {requests: {cpu: 500m}}}]}}`)
	f.define("batch", "", "east", "west")
	f.Up.Await(eastTarget, harness.Field(".status.room.cpu", "1500m"))
	f.Up.Kubectl("create", "namespace", "ci")
	up := f.Up.In("ci")

	applyQueuedJob(up, "picky", `nodeSelector: {site: west}`)
	up.Await("job/picky", heldBy("west"))
	for i := range 4 {
		applyQueuedJob(up, fmt.Sprint("job-", i), "")
	}
	f.Up.Await("placements/batch", harness.Field(".status.runs", "east (1), west (2)"), harness.Field(".status.waiting", "2"))
	var waiting []string
	for _, job := range up.List("jobs") {
		if job.Field(placedOn) == "" {
			waiting = append(waiting, "job/"+job.GetName())
			up.AwaitWarning("job/"+job.GetName(), "no cluster that qualifies has room for it now")
		}
	}
	harness.Equal(t, "the Jobs that wait", len(waiting), 2)

	finishJob(f.in("west", "ci"), "picky")
	f.Up.Await("placements/batch", harness.Field(".status.runs", "east (1), west (3)"), harness.Field(".status.waiting", "1"))
	f.targets["east"].Down.SetStatus("pod/operators", `{phase: Succeeded}`)
	f.Up.Await("placements/batch", harness.Field(".status.runs", "east (2), west (3)"))
}

package main

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/test/lab"
)

// outageTime is long enough for every back-off to reach its end.
const outageTime = 15 * time.Second

// outlastBreak cuts the agent off from kcp, which keeps running.
func (r *rig) outlastBreak(network *relay, agent *lab.Process, loads []load) {
	lists := func() float64 {
		return sum(r.shard(), "apiserver_request_total", func(labels map[string]string) bool {
			return labels["verb"] == "LIST" && labels["resource"] == deployments.Resource
		})
	}
	network.cut()
	time.Sleep(outageTime)
	before := lists()
	network.open()
	after := fmt.Sprint("after a break in the network, among ", len(loads), " workspaces, ")
	r.editAfterOutage(after, agent, loads)
	time.Sleep(outageTime) // for the workspaces that had no edit
	r.results.add(after+"lists of Deployments", agentName, lists()-before)
}

// outlastRestart kills kcp, and starts it again.
func (r *rig) outlastRestart(agent *lab.Process, loads []load) {
	r.kcp.Server.Stop()
	time.Sleep(outageTime)
	after := fmt.Sprint("after a restart of kcp, among ", len(loads), " workspaces, ")
	r.results.add(after+"until kcp takes an edit, s", agentName, seconds(func() {
		if err := r.kcp.Server.Start(); !r.kcp.Server.Running() { // With hundreds of workspaces, it can outlast the lab's patience.
			must(err)
		}
		loads[0].awaitWritable()
	}))
	r.editAfterOutage(after, agent, loads)
}

// editAfterOutage edits a Deployment in ten of the workspaces, as soon as each takes that.
func (r *rig) editAfterOutage(row string, agent *lab.Process, loads []load) {
	times := make(series, min(10, len(loads)))
	agentCPU, kcpCPU := cpuSeconds(agent), cpuSeconds(r.kcp.Server)
	each(len(times), func(i int) {
		l := loads[i*len(loads)/len(times)]
		l.awaitWritable()
		generation := r.copies.get(l.nameOf(0)).value // No earlier edit has set this value.
		times[i] = seconds(func() { r.editDown(contender{edit: l.edit}, l, 0, generation) })
	})
	r.results.add(row+"the fastest of ten edits, s", agentName, slices.Min(times))
	r.results.add(row+"the slowest of ten edits, s", agentName, slices.Max(times))
	r.results.add(row+"the agent's CPU meanwhile, s", agentName, cpuSeconds(agent)-agentCPU)
	r.results.add(row+"kcp's CPU meanwhile, s", agentName, cpuSeconds(r.kcp.Server)-kcpCPU)
}

func (l load) awaitWritable() {
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	until("kcp takes writes again", func() bool {
		_, err := l.up.Resource(deployments).Namespace(l.namespaceOf(0)).Patch(ctx, l.nameOf(0), types.MergePatchType, []byte("{}"), dryRun)
		return err == nil
	})
}

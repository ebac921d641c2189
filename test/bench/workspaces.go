package main

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/test/lab"
)

// manyWorkspaces lets one agent grow from one workspace to 30, and then to all. Each has the default export and 20 Deployments.
func manyWorkspaces(r *rig) {
	r.fresh(func() {
		workspaceType, folder := r.export("usual"), r.folder()
		agent := r.newAgent(folder)
		must(agent.Start())
		defer agent.Stop()
		var loads []load
		var baseMemory, baseWatches float64
		for _, count := range slices.Compact([]int{1, min(30, *workspaces), *workspaces}) {
			before, cpu := len(loads), cpuSeconds(agent)
			loads = append(loads, r.addWorkspaces(workspaceType, folder, before, count)...)
			cpu = cpuSeconds(agent) - cpu
			if before == 0 {
				settle(agent)
				baseMemory, baseWatches = peakMiB(agent), r.clusterWatches()
				continue
			}
			record := func(row string, value float64) { r.results.add(fmt.Sprintf(row, count), agentName, value) }
			record("CPU to take up a workspace, on the way to %d, ms", 1000*cpu/float64(count-before))
			record("CPU for a workspace at rest, among %d, ms a minute", 1000*restingCPU(agent)/float64(count))
			record("more memory per workspace, among %d, MiB", (peakMiB(agent)-baseMemory)/float64(count-1))
			record("more watches on the cluster, among %d", r.clusterWatches()-baseWatches)
			record("kcp's peak memory, with %d workspaces, GiB", peakMiB(r.kcp.Server)/1024)
		}
		r.outlastOutage(loads)
	})
}

// addWorkspaces returns when their Deployments have arrived. It makes a few at a time, since each waits for much of its time.
func (r *rig) addWorkspaces(workspaceType, folder string, from, to int) []load {
	loads := make([]load, to-from)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range loads {
		group.Go(func() error {
			l := r.newLoadOf(workspaceType, fmt.Sprint("w", from+i), 20, 1)
			l.addTo(folder)
			l.place(target)
			r.copies.awaitAll(l)
			l.awaitReady()
			loads[i] = l
			return nil
		})
	}
	must(group.Wait())
	return loads
}

// restingCPU returns the seconds that a process takes in a minute, which has two heartbeats.
func restingCPU(p *lab.Process) float64 {
	time.Sleep(5 * time.Second)
	before := cpuSeconds(p)
	time.Sleep(time.Minute)
	return cpuSeconds(p) - before
}

// outlastOutage restarts kcp, and edits a Deployment in ten of the workspaces as soon as each takes that.
func (r *rig) outlastOutage(loads []load) {
	r.kcp.Server.Stop()
	time.Sleep(15 * time.Second) // long enough for every back-off to reach its end
	restarted := time.Now()
	must(r.kcp.Server.Start())
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	times, back := make(series, min(10, len(loads))), make(series, min(10, len(loads)))
	each(len(times), func(i int) {
		l := loads[i*len(loads)/len(times)]
		until("kcp takes writes again", func() bool {
			_, err := l.up.Resource(deployments).Namespace(l.namespaceOf(0)).Patch(ctx, l.nameOf(0), types.MergePatchType, []byte("{}"), dryRun)
			return err == nil
		})
		back[i] = time.Since(restarted).Seconds()
		times[i] = seconds(func() { r.editDown(contender{edit: l.edit}, l, 0, 1) })
	})
	among := fmt.Sprint("an edit after a restart of kcp, among ", len(loads), " workspaces, ")
	r.results.add(among+"until kcp takes the first, s", agentName, slices.Min(back))
	r.results.add(among+"the first, s", agentName, slices.Min(times))
	r.results.add(among+"the slowest of ten, s", agentName, slices.Max(times))
}

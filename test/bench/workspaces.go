package main

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/test/lab"
)

// manyWorkspaces lets one agent grow from one workspace to 30, and then to all. Each has the default export and 20 Deployments.
func manyWorkspaces(r *rig) {
	r.fresh(func() {
		workspaceType, folder, network := r.export("usual"), r.folder(), r.newRelay(r.kcp.URL)
		defer func() { network.cut() }()
		serve := func(l load) { link(got(r.lab.NewEndpoint(network.to(l.Access))).Kubeconfig, folder, l.name) }
		agent := r.newAgent(folder)
		must(agent.Start())
		defer agent.Stop()
		var loads []load
		var baseMemory, baseWatches float64
		for _, count := range slices.Compact([]int{1, min(30, *workspaces), *workspaces}) {
			before, cpu := len(loads), cpuSeconds(agent)
			loads = append(loads, r.addWorkspaces(workspaceType, serve, before, count)...)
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
			r.outlastBreak(network, agent, loads)
			r.outlastRestart(agent, loads)
		}
	})
}

// addWorkspaces returns when their Deployments have arrived. It makes a few at a time, since each waits for much of its time.
func (r *rig) addWorkspaces(workspaceType string, serve func(load), from, to int) []load {
	loads := make([]load, to-from)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range loads {
		group.Go(func() error {
			l := r.newLoadOf(workspaceType, fmt.Sprint("w", from+i), 20, 1)
			serve(l)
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

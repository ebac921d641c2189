package main

import (
	"fmt"

	"golang.org/x/sync/errgroup"
)

// manyWorkspaces compares an agent that serves one workspace with one that serves many. Publishing their APIs
// takes kcp far longer than all else, so the runs share the servers, each with Deployments and a target of its own.
func manyWorkspaces(r *rig) {
	r.fresh(func() {
		loads, first, all := r.newLoads(*workspaces), r.folder(), r.folder()
		loads[0].addTo(first)
		for _, l := range loads {
			l.addTo(all)
		}
		among := fmt.Sprintf(", among %d", len(loads))
		for run := range *runs {
			measure := func(folder, target string, loads []load) (memory, watches float64) {
				agent := r.serve(r.newAgent(folder, "--sync-target-name="+target), placeAnew(loads, target)...)
				defer agent.Stop()
				return peakMiB(agent), r.clusterWatches()
			}
			baseMemory, baseWatches := measure(first, fmt.Sprint("one", run), loads[:1])
			memory, watches := measure(all, fmt.Sprint("all", run), loads)
			r.results.add("more memory per workspace"+among+", MiB", agentName, (memory-baseMemory)/float64(len(loads)-1))
			r.results.add("more watches on the cluster"+among, agentName, watches-baseWatches)
		}
	})
}

// newLoads makes workspaces with the default APIs, a few at a time, since each waits for much of its time.
func (r *rig) newLoads(count int) []load {
	loads := make([]load, count)
	var group errgroup.Group
	group.SetLimit(4)
	for i := range loads {
		group.Go(func() error {
			loads[i] = r.newLoad(fmt.Sprint("w", i), 20, 1)
			r.publish(loads[i])
			return nil
		})
	}
	must(group.Wait())
	return loads
}

// placeAnew gives each workspace a further set of Deployments, named after their target.
func placeAnew(loads []load, target string) (placed []load) {
	for _, l := range loads {
		l.name += "-" + target
		l.place(target)
		placed = append(placed, l)
	}
	return placed
}

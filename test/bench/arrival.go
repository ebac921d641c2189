package main

import (
	"fmt"

	"github.com/kcp-syncer/syncer/test/lab"
)

// export publishes the default APIs in a workspace of their own, and returns the type of the workspaces that have them.
func (r *rig) export(name string, flags ...string) string {
	home := got(r.kcp.NewWorkspace("apis-" + name))
	got(lab.Output(r.lab.Command(r.lab.Bin("syncer"), append([]string{
		"export", name, "--from-kubeconfig=" + home.Kubeconfig, "--to-kubeconfig=" + r.cluster.Kubeconfig,
	}, flags...)...)))
	return home.Path + ":" + name
}

// arrival measures what one more workspace takes of kcp, by where its APIs come from. Each run adds a batch to those that an
// agent serves already, so that what all of them share is not counted.
func arrival(r *rig) {
	const batch = 4
	r.fresh(func() {
		var empty series
		grown := func(add func(i int)) float64 {
			r.rest()
			before := r.kcpMiB()
			for i := range batch {
				add(i)
			}
			r.rest()
			return (r.kcpMiB() - before) / batch
		}
		for run := range *runs {
			empty = append(empty, grown(func(i int) { r.newLoad(fmt.Sprint("empty", run, "-", i), 0, 1) }))
			r.results.add("kcp's memory for an empty workspace, MiB", agentName, empty[run])
		}
		for _, kind := range []struct{ words, name, workspaceType string }{
			{"Pods in the export", "all", r.export("all", "--leave-out=")}, {"the default export", "usual", r.export("usual")}, {"CRDs", "crds", universal},
		} {
			folder := r.folder()
			agent := r.newAgent(folder)
			must(agent.Start())
			var counters []*counter
			add := func(name string) (requests float64) {
				l := r.newLoadOf(kind.workspaceType, kind.name+name, 1, 1)
				c := r.count(l.Access)
				counters = append(counters, c)
				link(c.kubeconfig, folder, l.name)
				l.awaitReady()
				requests, _ = c.take()
				l.place(target) // kcp sets a workspace's admission up at the first write.
				r.copies.awaitAll(l)
				return requests
			}
			add("")
			for run := range *runs {
				var requests series
				memory := grown(func(i int) { requests = append(requests, add(fmt.Sprint(run, "-", i))) })
				r.results.add("requests until a new workspace is Ready, with "+kind.words, agentName, requests.percentile(50))
				r.results.add("kcp's memory for a workspace beyond an empty one, with "+kind.words+", MiB", agentName, memory-empty.percentile(50))
			}
			agent.Stop()
			for _, c := range counters {
				c.stop()
			}
		}
	})
}

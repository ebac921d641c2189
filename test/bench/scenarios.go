package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/kcp-syncer/syncer/test/lab"
)

// neighbour edits one workspace's Deployments while another's 1,000 arrive.
func neighbour(r *rig) {
	sample := func(c contender, quiet, busy load) {
		var times series
		r.copies.await(busy.nameOf(0), 1)
		for n := 0; r.arrived(busy) < busy.count*9/10; n++ {
			times = append(times, 1000*seconds(func() { r.editDown(c, quiet, n%quiet.count, int64(n+1)) }))
			time.Sleep(breather)
		}
		r.copies.awaitAll(busy)
		r.results.add("edit beside another workspace's cold start, median, ms", c.name, times.percentile(50))
	}
	r.fresh(func() {
		quiet, busy := r.newLoad("quiet", 20, 1), r.newLoad("busy", coreCount, 10)
		c, other := r.floor(quiet), r.floor(busy)
		r.coldStart(c, quiet)
		r.rest()
		done := make(chan struct{})
		go func() { other.start(); close(done) }()
		sample(c, quiet, busy)
		<-done
	})
	r.fresh(func() {
		quiet, busy, folder := r.newLoad("quiet", 20, 1), r.newLoad("busy", coreCount, 10), r.folder()
		c := r.agent(quiet)
		r.agent(busy)
		quiet.addTo(folder)
		defer r.serve(r.newAgent(folder), quiet).Stop()
		r.rest()
		busy.addTo(folder)
		sample(c, quiet, busy)
	})
}

func (r *rig) folder() string { return got(os.MkdirTemp(r.lab.Dir, "workspaces")) }

func (r *rig) arrived(l load) (count int) {
	for i := range l.count {
		if r.copies.get(l.nameOf(i)).value > 0 {
			count++
		}
	}
	return count
}

// serve starts an agent, and returns it once it has synced the loads and come to rest.
func (r *rig) serve(agent *lab.Process, loads ...load) *lab.Process {
	must(agent.Start())
	for _, l := range loads {
		r.copies.awaitAll(l)
	}
	settle(agent)
	return agent
}

// recovery times an edit that is made the moment that kcp is back, or the leader gone.
func recovery(r *rig) {
	r.fresh(func() {
		l := r.newLoad("recovery", 100, 10)
		c := r.agent(l)
		replica := func() *lab.Process {
			return r.serve(r.newAgent(l.Kubeconfig, "--leader-elect", "--agent-namespace=default"), l)
		}
		first, second := replica(), replica()
		record := func(row string, value int64) {
			r.results.add(row, agentName, seconds(func() { r.editDown(c, l, 0, value) }))
		}

		r.kcp.Server.Stop()
		time.Sleep(outageTime)
		must(r.kcp.Server.Start())
		l.up.awaitServed(deployments)
		record("first edit after an outage of kcp, s", 1)

		first.Stop()
		record("standby takes over after a kill, s", 2)

		defer replica().Stop()
		stopping := time.Now()
		must(second.Signal(syscall.SIGTERM))
		second.ExitCode()
		r.editDown(c, l, 0, 3)
		r.results.add("standby takes over after a clean stop, s", agentName, time.Since(stopping).Seconds())
	})
}

func scale(r *rig) {
	for _, newContender := range []func(load) contender{r.floor, r.agent} {
		r.fresh(func() {
			l := r.newLoad("scale", 10*coreCount, 100)
			c := newContender(l)
			r.rest()
			r.results.add("cold start of 10,000, s", c.name, r.coldStart(c, l))
			if c.process != nil {
				defer c.process.Stop()
				settle(c.process)
				r.results.add("peak memory at 10,000, MiB", c.name, peakMiB(c.process))
			}
		})
	}
}

// elsewhere measures what objects cost that are none of this cluster's business.
func elsewhere(r *rig) {
	r.fresh(func() {
		l := r.newLoad("own", 20, 1)
		c, edits := r.agent(l), int64(0)
		r.serve(c.process, l).Stop()
		peaks := func() (all series) {
			for range *runs {
				must(c.process.Start())
				edits++
				r.editDown(c, l, 0, edits) // It has listed everything by then.
				settle(c.process)
				all = append(all, peakMiB(c.process))
				c.process.Stop()
			}
			return all
		}
		base := peaks()

		l.part("other", 10*coreCount, 100).place("west")
		each(2000, func(i int) {
			l.up.create(secrets, object{
				"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": fmt.Sprint("unnamed-", i), "namespace": l.namespaceOf(0)},
				"stringData": object{"blob": strings.Repeat("x", 50_000)},
			})
		})
		for run, peak := range peaks() {
			r.results.add("more memory for 10,000 elsewhere and 2,000 unnamed Secrets, MiB", agentName, peak-base[run])
		}
	})
}

package main

import (
	"os"
	"time"
)

const (
	coreCount = 1000
	samples   = 200
	// breather separates two samples of a latency, so that each meets servers at rest.
	breather = 20 * time.Millisecond
)

// core takes each contender through 1,000 Deployments: cold start, first status, edits, and a restart.
func core(r *rig) {
	makers := []func(load) contender{r.floor, r.agent}
	if os.Getenv("OCM_BIN") != "" {
		makers = append(makers, r.peer)
	}
	for _, newContender := range makers {
		r.fresh(func() {
			l := r.newLoad("core", coreCount, 10)
			c := newContender(l)
			record := func(row string, value float64) { r.results.add(row, c.name, value) }
			statuses := l.up.observe(c.carrier, c.replicas)
			defer statuses.stop()

			before := r.writes(carriesDeployments)
			r.rest()
			record(coldStartRow, r.coldStart(c, l))
			if c.process != nil {
				defer c.process.Stop()
				record(cpuRow, cpuSeconds(c.process))
			}
			each(l.count, func(i int) { r.setStatus(c, l, i, 1) })
			statuses.awaitAll(l)
			if c.process != nil {
				settle(c.process)
			}
			// The status writes in the cluster are the benchmark's, which stands in for its controller.
			record("writes per Deployment, to its first status", (r.writes(carriesDeployments)-before)/coreCount-1)

			edits := measure(func(i int) { r.editDown(c, l, i, 1) })
			record(editRow, edits.percentile(50))
			record("edit down, 99th percentile, ms", edits.percentile(99))
			changes := measure(func(i int) { r.setStatus(c, l, i, 2); statuses.await(l.nameOf(i), 2) })
			record(statusRow, changes.percentile(50))
			record("status up, 99th percentile, ms", changes.percentile(99))
			if c.process == nil {
				return
			}
			record("peak memory at 1,000, MiB", peakMiB(c.process))
			record("writes after a restart", r.writesDuring(func() { c.process.Stop(); c.start(); time.Sleep(2 * time.Second); settle(c.process) }))
			if c.name == agentName {
				record("upstream writes for 500 status changes in 5 s", r.flutter(c, l, statuses))
			}
		})
	}
}

// cold is core's first step alone, for as many pairs as it takes to see past the machine's drift.
func cold(r *rig) {
	for _, newContender := range []func(load) contender{r.floor, r.agent} {
		r.fresh(func() {
			l := r.newLoad("cold", coreCount, 10)
			c := newContender(l)
			r.rest()
			if r.results.add(coldStartRow, c.name, r.coldStart(c, l)); c.process != nil {
				defer c.process.Stop()
				r.results.add(cpuRow, c.name, cpuSeconds(c.process))
			}
		})
	}
}

// idling counts the writes of an agent that has synced 1,000 Deployments and their status.
func idling(r *rig) {
	r.fresh(func() {
		l := r.newLoad("idle", coreCount, 10)
		c := r.agent(l)
		statuses := l.up.observe(c.carrier, c.replicas)
		defer statuses.stop()
		defer r.serve(c.process, l).Stop()
		each(l.count, func(i int) { r.setStatus(c, l, i, 1) })
		statuses.awaitAll(l)
		settle(c.process)
		for range *runs {
			r.results.add("writes in "+idle.String()+" of idling", c.name, r.writesDuring(func() { time.Sleep(*idle) }))
		}
		r.editDown(c, l, 0, 1) // An agent that had stopped would write nothing either.
	})
}

func (r *rig) coldStart(c contender, l load) float64 {
	return seconds(func() {
		c.start()
		r.copies.awaitAll(l)
	})
}

func (r *rig) editDown(c contender, l load, i int, value int64) {
	generation := r.copies.get(l.nameOf(i)).value
	c.edit(i, value)
	r.copies.await(l.nameOf(i), generation+1)
}

func (r *rig) setStatus(c contender, l load, i int, replicas int64) {
	r.down.patch(deployments, r.copies.get(l.nameOf(i)).namespace, l.nameOf(i), object{"status": object{"replicas": replicas}}, "status")
	c.relay(i, replicas)
}

// flutter changes one status 100 times a second, waits for the last value, and returns the agent's writes.
func (r *rig) flutter(c contender, l load, statuses *observer) float64 {
	const changes = 500
	before, tick := r.writes(carriesDeployments), time.NewTicker(10*time.Millisecond)
	defer tick.Stop()
	for n := range int64(changes) {
		<-tick.C
		r.setStatus(c, l, 0, 10+n)
	}
	statuses.await(l.nameOf(0), 10+changes-1)
	return r.writes(carriesDeployments) - before - changes
}

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

// measure returns milliseconds.
func measure(do func(i int)) (times series) {
	for i := range samples {
		times = append(times, 1000*seconds(func() { do(i) }))
		time.Sleep(breather)
	}
	return times
}

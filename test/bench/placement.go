package main

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// labelling times the way from a placement label, on a Namespace or on a Deployment, to the copy in whichever cluster is chosen.
func labelling(r *rig) {
	const count = 30
	r.freshFleet(func(workspace load, f fleet) {
		copies := f.observeCopies()
		defer copies.stop()
		label := object{"metadata": object{"labels": workspace.up.createPlacement("any", object{})}}
		sample := func(what string, l load, write func(i int)) {
			l.create(object{})
			r.rest()
			var times series
			for i := range l.count {
				times = append(times, 1000*seconds(func() { write(i); copies.await(l.nameOf(i), 1) }))
				time.Sleep(breather)
			}
			r.results.add("from labelling "+what+" to the copy, median, ms", agentName, times.percentile(50))
			r.results.add("from labelling "+what+" to the copy, slowest, ms", agentName, times.percentile(100))
		}
		for run := range *runs {
			whole, single := workspace.part(fmt.Sprint("whole", run), count, count), workspace.part(fmt.Sprint("single", run), count, 1)
			sample("a Namespace", whole, func(i int) { whole.up.patch(namespaces, "", whole.namespaceOf(i), label) })
			sample("a Deployment", single, func(i int) { single.up.patch(deployments, single.namespaceOf(i), single.nameOf(i), label) })
		}
	})
}

// failover kills the agent of the preferred cluster, and times what it had until the others have all of it. The clock starts
// failoverAfter past its last heartbeat, which is what the survivors go by. The kill comes later, and would flatter them.
//
// The runs share that one long wait. Each has a Placement of its own, which falls due a while after the one before.
func failover(r *rig) {
	const shortest, apart = 2 * time.Minute, 7 * time.Second
	failoverAfter := func(run int) time.Duration { return shortest + time.Duration(run)*apart }
	r.freshFleet(func(workspace load, f fleet) {
		lost, heartbeats, moved := f[0], workspace.up.observe(api.SyncTargets, heartbeatOf), f[1:].observeCopies()
		defer heartbeats.stop()
		defer moved.stop()
		var loads []load
		for run := range *runs {
			l := workspace.part(fmt.Sprint("run", run), 100, 10)
			l.create(l.up.createPlacement(l.name, object{
				"failoverAfter": failoverAfter(run).String(),
				"clusters":      []any{object{"selector": object{"matchLabels": object{"name": lost.name}}}, object{"selector": object{}}},
			}))
			r.copies.awaitAll(l)
			loads = append(loads, l)
		}
		heartbeats.await(lost.name, 1)
		lost.agent.Stop()

		for run, l := range loads {
			moved.awaitAll(l)
			due := heartbeats.get(lost.name).since.Add(failoverAfter(run))
			var delays series
			for i := range l.count {
				delays = append(delays, moved.get(l.nameOf(i)).since.Sub(due).Seconds())
			}
			r.results.add("failover of 100 Deployments, past failoverAfter, the first copy, s", agentName, delays.percentile(0))
			r.results.add("failover of 100 Deployments, past failoverAfter, the last copy, s", agentName, delays.percentile(100))
		}
	})
}

func heartbeatOf(o runtime.Object) int64 {
	beat, err := time.Parse(time.RFC3339, field.Path("status.lastHeartbeatTime").Text(o.(*unstructured.Unstructured).Object))
	if err != nil {
		return 0 // It has had none.
	}
	return beat.Unix()
}

package main

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/lab"
)

// amongAThousand measures three agents at rest, while the benchmark sends the heartbeats of 997 more.
func amongAThousand(r *rig) {
	const count = 1000
	r.fresh(func() {
		l := r.newLoad("thousand", 0, 1)
		var agents []*lab.Process
		for i := range 3 {
			agents = append(agents, r.newAgent(l.Kubeconfig, "--sync-target-name="+clusterName(i)))
			must(agents[i].Start())
			defer agents[i].Stop()
			l.awaitReadyTarget(clusterName(i))
		}
		l.up.createPlacement("any", object{})
		status := got(l.up.Resource(api.SyncTargets).Get(ctx, clusterName(0), metav1.GetOptions{})).Object["status"]
		beat := func(i int, status any) {
			l.up.patch(api.SyncTargets, "", clusterName(len(agents)+i), object{"status": status}, "status")
		}
		each(count-len(agents), func(i int) {
			l.up.create(api.SyncTargets, object{"apiVersion": api.GroupVersion.String(), "kind": api.SyncTargetKind, "metadata": object{"name": clusterName(len(agents) + i)}})
			beat(i, status)
		})
		round := func() {
			began := time.Now()
			each(count-len(agents), func(i int) {
				time.Sleep(time.Until(began.Add(api.HeartbeatInterval * time.Duration(i) / count)))
				beat(i, object{"lastHeartbeatTime": metav1.Now()})
			})
		}
		round()
		judge, other := cpuSeconds(agents[0]), cpuSeconds(agents[2])
		took := seconds(func() { round(); round() })
		r.results.add("among 1,000 SyncTargets, heartbeats a second", agentName, 2*count/took)
		r.results.add("among 1,000 SyncTargets, an agent that judges them, % of a core", agentName, 100*(cpuSeconds(agents[0])-judge)/took)
		r.results.add("among 1,000 SyncTargets, any other agent, % of a core", agentName, 100*(cpuSeconds(agents[2])-other)/took)
		r.results.add("among 1,000 SyncTargets, the Roster, KiB", agentName, float64(len(got(got(l.up.Resource(api.Rosters).Get(ctx, api.RosterName, metav1.GetOptions{})).MarshalJSON())))/1024)
		r.results.add("a SyncTarget, KiB", agentName, float64(len(got(got(l.up.Resource(api.SyncTargets).Get(ctx, clusterName(0), metav1.GetOptions{})).MarshalJSON())))/1024)
	})
}

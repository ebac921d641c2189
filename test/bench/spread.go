package main

import (
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/lab"
)

// spreader is a product that is ready to put Deployments into two clusters.
type spreader struct {
	name string
	// hub is where users write. namespaceLabels make a Namespace's Deployments go to both clusters.
	hub             server
	namespaceLabels object
	// own are the product's processes, and servers those of its hub's API.
	own, servers []*lab.Process
}

// spread creates 1,000 Deployments, each with a ConfigMap, and waits until each shows that it is ready in both of two clusters.
func spread(r *rig) {
	starters := []func(map[string]*lab.Cluster) spreader{r.startSyncers}
	if os.Getenv("KARMADA_BIN") != "" {
		starters = append(starters, r.startKarmada)
	}
	for _, start := range starters {
		members := map[string]*lab.Cluster{target: got(r.lab.StartCluster()), "west": got(r.lab.StartCluster())}
		s := start(members)
		r.timeSpread(s, members)
		for _, p := range slices.Concat(s.own, s.servers) {
			p.Stop()
		}
		for _, cluster := range members {
			cluster.Stop()
		}
	}
}

func (r *rig) startSyncers(members map[string]*lab.Cluster) spreader {
	r.kcp = got(r.lab.StartKCP())
	l := r.newLoad("spread", 0, 1)
	s := spreader{name: agentName, hub: l.up, servers: []*lab.Process{r.kcp.Server, r.kcp.Etcd.Process}}
	for name, cluster := range members {
		r.cluster = cluster
		s.own = append(s.own, r.serve(r.newAgent(l.Kubeconfig, "--sync-target-name="+name)))
		l.awaitReadyTarget(name)
	}
	s.namespaceLabels = l.up.createPlacement("both", object{"mode": api.ModeEach})
	return s
}

func (r *rig) timeSpread(s spreader, members map[string]*lab.Cluster) {
	for _, cluster := range members {
		defer startController(connect(cluster.Config())).Stop()
	}
	rollouts := s.hub.observeRollouts(len(members))
	defer rollouts.stop()
	run := func(l load) {
		each(l.namespaces, func(i int) { l.up.createNamespace(l.namespaceOf(i), s.namespaceLabels) })
		each(l.count, func(i int) {
			l.up.create(configMaps, l.app(i)[0].object)
			l.up.create(deployments, l.deploymentWith(i, object{"configMapRef": object{"name": l.nameOf(i)}}))
		})
		rollouts.awaitAll(l)
		for _, cluster := range members {
			client := got(metadata.NewForConfig(cluster.Config())).Resource(configMaps)
			until("the ConfigMaps have arrived", func() bool {
				all := got(client.List(ctx, metav1.ListOptions{})).Items
				return len(slices.DeleteFunc(all, func(o metav1.PartialObjectMetadata) bool { return !strings.HasPrefix(o.Name, l.name+"-") })) == l.count
			})
		}
	}
	total := func(gauge func(*lab.Process) float64, processes []*lab.Process) (sum float64) {
		for _, p := range processes {
			sum += gauge(p)
		}
		return sum
	}
	run(load{up: s.hub, name: "first", count: 1, namespaces: 1}) // Each product sets something up for its first Deployment.
	awaitIdle("all is at rest", time.Second, 0.2, func() float64 { return total(cpuSeconds, slices.Concat(s.own, s.servers)) })

	own, servers := total(cpuSeconds, s.own), total(cpuSeconds, s.servers)
	record := func(row string, value float64) {
		r.results.add("1,000 Deployments to two clusters, "+row, s.name, value)
	}
	record("s", seconds(func() { run(load{up: s.hub, name: "spread", count: coreCount, namespaces: 10}) }))
	record("CPU of its own processes, s", total(cpuSeconds, s.own)-own)
	record("CPU of the hub's servers, s", total(cpuSeconds, s.servers)-servers)
	record("peak memory of its own processes, MiB", total(peakMiB, s.own))
	record("peak memory of the hub's servers, MiB", total(peakMiB, s.servers))
}

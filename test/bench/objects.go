package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/kcp-syncer/syncer/internal/api"
)

// part is one object of an app.
type part struct {
	resource schema.GroupVersionResource
	object
	// held says that the agent would put its finalizer on it.
	held bool
}

const (
	partsOfAnApp = 4
	// writesOfAnEdit are the user's upstream, and the agent's in the cluster.
	writesOfAnEdit = 2
)

// app is a Deployment, the ConfigMap and the Secret that it names, and a headless Service.
func (l load) app(i int) [partsOfAnApp]part {
	named := func() object { return object{"name": l.nameOf(i)} }
	core := func(kind, key string, value object) object {
		return object{"apiVersion": "v1", "kind": kind, "metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i)}, key: value}
	}
	return [...]part{
		{configMaps, core("ConfigMap", "data", object{"MODE": "production", "REGION": "eu-west"}), false},
		{secrets, core("Secret", "data", object{"KEY": "c2VjcmV0"}), false},
		{services, core("Service", "spec", object{"clusterIP": "None", "selector": object{"app": l.nameOf(i)}, "ports": []any{object{"port": int64(80)}}}), true},
		{deployments, l.deploymentWith(i, object{"configMapRef": named()}, object{"secretRef": named()}), true},
	}
}

// mixed compares cold starts of 1,000 objects and of many more, 100 to a namespace. At each size, floor and agent share a
// kcp and its objects, and get a new cluster each.
func mixed(r *rig) {
	for _, size := range []int{coreCount, *objects} {
		r.fresh(func() {
			l := r.newLoad("mixed", size/partsOfAnApp, size/100)
			r.publish(l)
			each(l.namespaces, func(i int) { l.up.createNamespace(l.namespaceOf(i), object{api.LabelTarget: target}) })
			each(l.count, func(i int) {
				for _, p := range l.app(i) {
					l.up.create(p.resource, p.object)
				}
			})
			row := fmt.Sprintf("cold start of %d mixed objects, s", size)
			r.results.add(row, floorName, r.mixedFloor(l))

			all := newObserver()
			client := got(metadata.NewForConfig(r.cluster.Config())).Resource(services)
			all.add(got(client.List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion, client.Watch, func(runtime.Object) int64 { return 1 })
			defer all.stop()
			agent := r.newAgent(l.Kubeconfig)
			defer agent.Stop()
			r.rest()
			r.results.add(row, agentName, seconds(func() {
				must(agent.Start())
				r.copies.awaitAll(l) // A Deployment comes after what it names.
				all.awaitAll(l)
			}))
			settle(agent)
			r.awaitLastWrite()
			r.results.add(fmt.Sprintf("CPU for %d mixed objects, s", size), agentName, cpuSeconds(agent))
			peak := peakMiB(agent)
			r.results.add(fmt.Sprintf("writes after a restart with %d mixed objects", size), agentName, r.writesDuring(func() {
				agent.Stop()
				must(agent.Start())
				r.editDown(contender{edit: l.edit}, l, 0, 1) // An agent that waits for a long list is idle too.
				settle(agent)
			})-writesOfAnEdit)
			r.results.add(fmt.Sprintf("peak memory at %d mixed objects, MiB", size), agentName, max(peak, peakMiB(agent)))
		})
	}
}

// mixedFloor leaves a finalizer that means nothing to the agent.
func (r *rig) mixedFloor(l load) float64 {
	own := *r
	own.cluster = got(r.lab.StartCluster())
	defer own.cluster.Stop()
	own.down = connect(own.cluster.Config())
	copies := make([][]*unstructured.Unstructured, l.count)
	for i := range copies {
		for _, p := range l.app(i) {
			copies[i] = append(copies[i], l.copyOf(p.resource, &unstructured.Unstructured{Object: p.object}))
		}
	}
	own.rest()
	parts := l.app(0)
	return seconds(func() {
		own.mapNamespaces(l)
		each(l.count, func(i int) {
			for n, p := range parts {
				if p.held {
					l.up.patch(p.resource, l.namespaceOf(i), l.nameOf(i), object{"metadata": object{"finalizers": []string{"example.test/floor"}}})
				}
				own.down.apply(p.resource, copies[i][n])
			}
		})
	})
}

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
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

// app is a Deployment, the ConfigMap and the Secret that it names, and a Service.
func (l load) app(i int) [partsOfAnApp]part {
	named := func() object { return object{"name": l.nameOf(i)} }
	core := func(kind, key string, value object) object {
		return object{"apiVersion": "v1", "kind": kind, "metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i)}, key: value}
	}
	return [...]part{
		{configMaps, core("ConfigMap", "data", object{"MODE": "production", "REGION": "eu-west"}), false},
		{secrets, core("Secret", "data", object{"KEY": "c2VjcmV0"}), false},
		{services, core("Service", "spec", object{"selector": object{"app": l.nameOf(i)}, "ports": []any{object{"port": int64(80)}}}), true},
		{deployments, l.deploymentWith(i, object{"configMapRef": named()}, object{"secretRef": named()}), true},
	}
}

// mixed compares cold starts of 1,000 objects and of many more, 100 to a namespace. Each lasts until every copy exists, and every
// Service shows its address upstream.
func mixed(r *rig) {
	sizes := slices.Repeat([]int{coreCount}, *runs)
	if *objects > coreCount {
		sizes = append(sizes, *objects)
	}
	for _, size := range sizes {
		row := fmt.Sprintf("cold start of %d mixed objects, s", size)
		r.fresh(func() { r.results.add(row, floorName, r.mixedFloor(r.mixedLoad(size))) })
		r.fresh(func() {
			l := r.mixedLoad(size)
			agent, addresses := r.newAgent(l.Kubeconfig), l.up.observe(services, hasAddress)
			defer agent.Stop()
			defer addresses.stop()
			r.rest()
			before := r.writesByKind(notRoutine)
			r.results.add(row, agentName, seconds(func() {
				must(agent.Start())
				r.copies.awaitAll(l) // A Deployment comes after what it names.
				addresses.awaitAll(l)
			}))
			settle(agent)
			const applies = "APPLY services in the cluster, answered "
			after := r.writesByKind(notRoutine)
			r.results.add("applies for each Service", agentName, (after[applies+"201"]+after[applies+"200"])/float64(l.count))
			logWrites(before, after)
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

func (r *rig) mixedLoad(size int) load {
	l := r.newLoad("mixed", size/partsOfAnApp, size/100)
	r.publish(l)
	each(l.namespaces, func(i int) { l.up.createNamespace(l.namespaceOf(i), object{api.LabelTarget: target}) })
	each(l.count, func(i int) {
		for _, p := range l.app(i) {
			l.up.create(p.resource, p.object)
		}
	})
	return l
}

func hasAddress(service runtime.Object) int64 {
	return int64(len(field.Path("spec.clusterIP").Text(service.(*unstructured.Unstructured).Object)))
}

// furnish makes the writes that a namespace needs before a Pod can run there: those for its token, and for its isolation.
func (r *rig) furnish(l load, namespace string) {
	named := func(apiVersion, kind, namespace, name string, spec object) *unstructured.Unstructured {
		o := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": name, "namespace": namespace}}
		maps.Copy(o, spec)
		return &unstructured.Unstructured{Object: o}
	}
	mapped := floorMapper.Map(namespace)
	l.up.create(secrets, named("v1", "Secret", namespace, "anchor", nil).Object)
	request := named("authentication.k8s.io/v1", "TokenRequest", namespace, "default", object{"spec": object{}})
	token := field.Path("status.token").Text(got(l.up.Resource(accounts).Namespace(namespace).Create(ctx, request, metav1.CreateOptions{}, "token")).Object)
	r.down.apply(secrets, named("v1", "Secret", mapped, "token", object{"stringData": object{"token": token}}))
	r.down.apply(accounts, named("v1", "ServiceAccount", mapped, "default", object{"automountServiceAccountToken": false}))
	for _, name := range []string{"first", "second"} {
		r.down.apply(networkPolicies, named("networking.k8s.io/v1", "NetworkPolicy", mapped, name, object{"spec": object{"podSelector": object{}}}))
	}
}

var networkPolicies = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"}

// mixedFloor writes the namespaces, the finalizers, the copies, and each Service's allocated values.
func (r *rig) mixedFloor(l load) float64 {
	copies := make([][]*unstructured.Unstructured, l.count)
	for i := range copies {
		for _, p := range l.app(i) {
			copies[i] = append(copies[i], l.copyOf(p.resource, &unstructured.Unstructured{Object: p.object}))
		}
	}
	r.rest()
	parts := l.app(0)
	return seconds(func() {
		r.mapNamespaces(l)
		each(l.namespaces, func(i int) { r.furnish(l, l.namespaceOf(i)) })
		each(l.count, func(i int) {
			for n, p := range parts {
				if p.held {
					l.up.patch(p.resource, l.namespaceOf(i), l.nameOf(i), object{"metadata": object{"finalizers": []string{api.Finalizer(target)}}})
				}
				if applied := r.down.apply(p.resource, copies[i][n]); p.resource == services {
					allocated := applied.Object["spec"].(object)
					maps.DeleteFunc(allocated, func(key string, _ any) bool {
						return !strings.HasPrefix(key, "clusterIP") && !strings.HasPrefix(key, "ipFamil")
					})
					l.up.patch(services, l.namespaceOf(i), l.nameOf(i), object{"spec": allocated})
				}
			}
		})
	})
}

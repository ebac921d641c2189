package main

import (
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
)

const podCount = 1000

var pending = object{"status": object{"phase": "Pending", "qosClass": "BestEffort"}}

// children are Pods of one Deployment's copy. They have a namespace to themselves, since a status waits for the mirrors in its own.
type children struct {
	load
	rig   *rig
	owner *unstructured.Unstructured
}

func (r *rig) childrenOf(parent load) children {
	namespace := r.copies.get(parent.nameOf(0)).namespace
	r.down.apply(accounts, &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": object{"name": "default", "namespace": namespace}}})
	return children{parent.part(parent.name, podCount, 1), r, got(r.down.Resource(deployments).Namespace(namespace).Get(ctx, parent.nameOf(0), metav1.GetOptions{}))}
}

func (c children) pod(i int, namespace string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": c.nameOf(i), "namespace": namespace}}}
	u.Object["spec"], _, _ = unstructured.NestedMap(c.owner.Object, "spec", "template", "spec")
	return u
}

func (c children) create(i int) {
	u := c.pod(i, c.owner.GetNamespace())
	u.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(c.owner, c.owner.GroupVersionKind())})
	c.rig.down.create(pods, u.Object)
}

// observe has 1 for a mirror with a status.
func (c children) observe() *observer {
	return c.up.observe(pods, func(o runtime.Object) int64 {
		if _, has := o.(*unstructured.Unstructured).Object["status"]; has {
			return 1
		}
		return 0
	})
}

// mirrors times edits and statuses while 1,000 Pods appear in the cluster, and counts the requests that those cost.
func mirrors(r *rig) {
	r.fresh(func() {
		for run := range *runs {
			name := fmt.Sprint("run", run)
			for _, newContender := range []func(load) contender{r.floorWithPods, r.agent} {
				name += "x"
				r.editBesideMirrors(name, newContender)
			}
			r.countMirrorRequests(name + "n")
		}
	})
}

func (r *rig) floorWithPods(l load) contender {
	r.publish(l, "--resources=pods", "--serve-only=", "--mirror=", "--show=")
	return r.floor(l)
}

func (r *rig) editBesideMirrors(name string, newContender func(load) contender) {
	l := r.newLoad(name, 21, 21)
	c := newContender(l)
	if r.coldStart(c, l); c.process != nil {
		defer c.process.Stop()
	}
	load, statuses := r.childrenOf(l), l.up.observe(c.carrier, c.replicas)
	shown := load.observe()
	defer statuses.stop()
	defer shown.stop()
	r.rest()
	var done atomic.Bool
	go func() {
		each(podCount, func(i int) {
			if load.create(i); c.process == nil {
				mirror := load.pod(i, l.namespaceOf(0))
				mirror.SetFinalizers([]string{api.Finalizer(target)})
				l.up.apply(pods, mirror)
				l.up.patch(pods, l.namespaceOf(0), load.nameOf(i), pending, "status")
			}
		})
		shown.awaitAll(load.load)
		done.Store(true)
	}()
	var edits, changes series
	for n := int64(1); !done.Load(); n++ {
		i := 1 + int(n)%(l.count-1)
		edits = append(edits, 1000*seconds(func() { r.editDown(c, l, i, n) }))
		changes = append(changes, 1000*seconds(func() { r.setStatus(c, l, i, n); statuses.await(l.nameOf(i), n) }))
		time.Sleep(breather)
	}
	r.results.add("edit down beside 1,000 new mirrors, median, ms", c.name, edits.percentile(50))
	r.results.add("status up beside 1,000 new mirrors, median, ms", c.name, changes.percentile(50))
	must(r.down.Resource(pods).Namespace(load.owner.GetNamespace()).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (r *rig) countMirrorRequests(name string) {
	l := r.newLoad(name, 1, 1)
	r.agent(l)
	up, down := r.count(l.Access), r.count(r.cluster.Access)
	defer up.stop()
	defer down.stop()
	agent := r.serve(r.newAgent(up.kubeconfig, "--to-kubeconfig="+down.kubeconfig), l)
	defer agent.Stop()
	load := r.childrenOf(l)
	shown := load.observe()
	defer shown.stop()
	up.take()
	down.take()

	each(podCount, load.create)
	shown.awaitAll(load.load)
	must(r.down.Resource(pods).Namespace(load.owner.GetNamespace()).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	settle(agent)
	until("the mirrors have gone", func() bool { return len(got(l.up.Resource(pods).List(ctx, metav1.ListOptions{Limit: 1})).Items) == 0 })
	upstream, byKind := up.take()
	cluster, _ := down.take()
	r.results.add("requests for a mirrored Pod, made and deleted", agentName, (upstream+cluster-float64(byKind["PATCH synctargets/status"]))/podCount)
}

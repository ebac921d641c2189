package main

import (
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// controller stands in for the Deployment controller of a cluster. It reports each generation of each Deployment as rolled out.
type controller struct {
	watch.Interface
	cluster server
	// withPods has it replace a Pod of the Deployment's too.
	withPods atomic.Bool
	// pods has, by the UID of each Deployment, the name of its Pod.
	pods sync.Map
}

func startController(cluster server) *controller {
	c, client, work := &controller{cluster: cluster}, cluster.Resource(deployments), make(chan struct{}, clients)
	observed := map[types.UID]int64{}
	c.Interface = follow(got(client.List(ctx, metav1.ListOptions{Limit: 1})).GetResourceVersion(), client.Watch, func(event watch.Event) {
		u := event.Object.(*unstructured.Unstructured)
		if u.GetDeletionTimestamp() != nil || event.Type == watch.Deleted || observed[u.GetUID()] >= u.GetGeneration() {
			return
		}
		observed[u.GetUID()] = u.GetGeneration()
		go func() {
			work <- struct{}{}
			defer func() { <-work }()
			c.rollOut(u)
		}()
	})
	return c
}

func (c *controller) rollOut(u *unstructured.Unstructured) {
	if c.withPods.Load() {
		pod := &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "Pod", "spec": field.Path("spec.template.spec").Get(u.Object)}}
		pod.SetNamespace(u.GetNamespace())
		pod.SetName(u.GetName() + "-" + rand.String(10))
		pod.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(u, u.GroupVersionKind())})
		c.cluster.create(pods, pod.Object)
		if old, had := c.pods.Swap(u.GetUID(), pod.GetName()); had {
			must(c.cluster.Resource(pods).Namespace(u.GetNamespace()).Delete(ctx, old.(string), metav1.DeleteOptions{}))
		}
	}
	replicas := field.Path("spec.replicas").Get(u.Object)
	c.cluster.patch(deployments, u.GetNamespace(), u.GetName(), object{"status": object{
		"observedGeneration": u.GetGeneration(), "replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
	}}, "status")
}

// observeRollouts has, for each Deployment, the last generation of which that many replicas were ready.
func (s server) observeRollouts(ready int) *observer {
	return s.observe(deployments, func(o runtime.Object) int64 {
		u := o.(*unstructured.Unstructured).Object
		if observed, _ := field.Path("status.observedGeneration").Get(u).(int64); field.Path("status.readyReplicas").Get(u) == int64(ready) {
			return observed
		}
		return 0
	})
}

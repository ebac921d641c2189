package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/test/standin"
)

const jobCount = 300

var jobs = batchv1.SchemeGroupVersion.WithResource("jobs")

// queueJobs creates far more Jobs than a fleet has room for, and sees how well the agents keep to that room, and fill it.
func queueJobs(r *rig) {
	r.freshFleet(func(workspace load, f fleet) {
		labels := workspace.up.createPlacement("any", object{})
		workspace.up.awaitServed(jobs)
		for run := range *runs {
			l, q := workspace.part(fmt.Sprint("run", run), jobCount, 1), newQueue(len(f), room)
			l.up.createNamespace(l.namespaceOf(0), object{})
			var watches []watch.Interface
			for i, m := range f {
				watches = append(watches, m.runJobs(q, i))
			}
			r.rest()
			took := seconds(func() {
				each(l.count, func(i int) {
					q.submit(time.Now())
					l.up.create(jobs, l.job(i, labels))
				})
				until("all Jobs have finished", q.empty)
			})
			for _, w := range watches {
				w.Stop()
			}
			record := func(row string, value float64) { r.results.add(row, agentName, value) }
			t := q.total()
			record("Jobs taken by a full cluster", float64(t.overfull))
			record("Jobs taken twice", float64(t.twice))
			record("room unused while Jobs wait for it, %", 100*t.unused.Seconds()/t.offered.Seconds())
			record("longest that a cluster with room takes no waiting Job, s", t.longestIdle.Seconds())
			record("until all 300 Jobs have finished, s", took)
		}
	})
}

// job asks for one CPU.
func (l load) job(i int, labels object) object {
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i), "labels": labels},
		"spec": object{"template": object{"spec": object{"restartPolicy": "Never", "containers": []any{object{
			"name": "work", "image": "example.test/work:1", "resources": object{"requests": object{"cpu": "1"}},
		}}}}},
	}
}

// runJobs completes each Job that reaches the cluster after one to two seconds. It tells the queue of arrivals and ends
// from one watch, and so in the order in which the cluster has stored them.
func (m *member) runJobs(q *queue, cluster int) watch.Interface {
	client := m.client.BatchV1().Jobs("")
	list := got(client.List(ctx, metav1.ListOptions{Limit: 1}))
	return follow(list.ResourceVersion, client.Watch, func(event watch.Event) {
		switch job := event.Object.(*batchv1.Job); {
		case event.Type == watch.Added:
			q.take(time.Now(), cluster, job.Name)
			time.AfterFunc(time.Second+rand.N(time.Second), func() { must(standin.Complete(ctx, m.client, job)) })
		case job.Status.CompletionTime != nil:
			q.finish(time.Now(), cluster, job.Name)
		}
	})
}

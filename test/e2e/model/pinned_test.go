package model

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file gives a case to each rule on what must not move. Random operations seldom leave a pin alone for long enough.

// temptation is how long an agent gets for doing what it must not. The sweep comes within that.
const temptation = 2 * orphanGrace

// stayer is a Namespace with a Deployment, which must stay in its cluster for one reason.
type stayer struct {
	namespace, cluster string
	// label replaces the cluster's name before the pin is in force, and tempted is the label that comes afterwards. Both may be missing.
	label, tempted string
	// pin is the kind of a second object in the Namespace, if it has one.
	pin kind
}

// East is cordoned meanwhile, and north drains.
var stayers = []stayer{
	{namespace: "mistyped", cluster: east, tempted: missingTarget},
	{namespace: "refused", cluster: east, tempted: south},
	{namespace: "bound", cluster: east, tempted: west, pin: claims},
	{namespace: "running", cluster: east, tempted: west, pin: jobs},
	{namespace: "scheduled", cluster: east, tempted: west, pin: cronJobs},
	{namespace: "cordoned", cluster: east, label: "@one"},
	{namespace: "targeted", cluster: north},
	{namespace: "draining", cluster: north, label: "@one", pin: jobs},
}

func (s stayer) slot(k kind) slot { return slot{k, s.namespace, slotName(1)} }

// pinnedRound tempts the agents to move each stayer. It ends by taking the pins away, after which the moves must finish.
func (w *world) pinnedRound(script) {
	for _, s := range stayers {
		w.addNamespace(s.namespace, s.cluster)
		must(w.t, w.stepAt(s.slot(deployments)).createWith(unlabelled))
		if s.pin == claims || s.pin == jobs {
			must(w.t, w.stepAt(s.slot(s.pin)).createWith(unlabelled))
		}
	}
	w.mustSettle()
	var schedules []slot
	for _, s := range stayers {
		if s.label != "" {
			w.labelNamespace(s.namespace, s.label)
		}
		switch s.pin {
		case claims:
			must(w.t, onCopy(step.bind)(w.stepAt(s.slot(claims))))
		case cronJobs:
			schedules = append(schedules, s.slot(cronJobs))
			w.startScheduledJob(w.cluster(s.cluster), s.slot(cronJobs))
		}
	}
	time.Sleep(inFlight + time.Second)

	w.cordon(east)
	w.drain(north)
	for _, s := range stayers {
		if s.tempted != "" {
			w.labelNamespace(s.namespace, s.tempted)
		}
	}
	time.Sleep(temptation)

	for _, where := range schedules {
		if job := w.judge.read(w.cluster(east), where.of(jobs)); job == nil || job.deleting() {
			w.judge.find(scheduledRunCutShort, where, "in %s", east)
		}
		must(w.t, w.up.delete(where, metav1.Preconditions{}))
	}
	w.labelNamespace("refused", east)
}

// startScheduledJob makes a CronJob, and plays the controller that starts its Job in the cluster. Neither is in the ledger.
func (w *world) startScheduledJob(cluster *server, where slot) {
	job := where.of(jobs)
	must(w.t, w.up.create(where, where.manifest(0, unlabelled)))
	var copied *object
	w.await("the CronJob has a copy", func() bool {
		copied = w.judge.read(cluster, where)
		return copied != nil
	})
	must(w.t, cluster.create(job, fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %[1]s,
		ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: %[1]s, uid: %[2]q, controller: true, blockOwnerDeletion: true}]}, %[3]s}`,
		job.name, copied.GetUID(), job.body())))
	must(w.t, cluster.patch(where, fmt.Sprintf(`{status: {active: [{apiVersion: batch/v1, kind: Job, namespace: %s, name: %s, uid: %q}]}}`,
		copied.GetNamespace(), job.name, w.judge.read(cluster, job).GetUID()), "status"))
}

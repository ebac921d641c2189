package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// exportedJob has what another cluster generated for it, and what Kubernetes takes although a strict schema would
// not. It succeeds only if it sees its ConfigMap and the later of two values.
const exportedJob = `
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  labels: &generated {controller-uid: 5f0c, batch.kubernetes.io/controller-uid: 5f0c, job-name: report, batch.kubernetes.io/job-name: report}
spec:
  manualSelector: false
  selector: {matchLabels: {batch.kubernetes.io/controller-uid: 5f0c}}
  template:
    metadata: {labels: *generated}
    spec:
      restartPolicy: Never
      volumes: [{name: order, configMap: {name: order}}]
      containers:
      - name: app
        image: ` + lab.BusyboxImage + `
        command: [sh, -c, 'grep -x "$ITEM" /order/item']
        env: [{name: ITEM, value: coffee}, {name: ITEM, value: tea}]
        resources: {limits: {cpu: 0.5}, requests: {cpu: 0.01}}
        volumeMounts: [{name: order, mountPath: /order}]`

func TestExportedJobRunsOnceItsConfigMapExists(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=jobs")
	up := env.Place("shop")
	up.Apply(exportedJob)
	up.Await("job/report", harness.Field(".status.active", "1"))

	up.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: order}, data: {item: tea}}`)
	up.Await("job/report", harness.Condition("Complete", "True"), harness.Field(".status.failed", ""))
}

// release takes a name for a ServiceAccount and a ConfigMap, a readiness command, and a progress deadline.
const release = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {release: %[1]s}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  progressDeadlineSeconds: %[3]d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, release: %[1]s}}
    spec:
      serviceAccountName: %[1]s
      terminationGracePeriodSeconds: 1
      volumes: [{name: config, configMap: {name: %[1]s}}]
      containers:
      - name: app
        image: ` + lab.BusyboxImage + `
        readinessProbe: {exec: {command: [%[2]q]}, periodSeconds: 1, timeoutSeconds: 10}
        volumeMounts: [{name: config, mountPath: /config}]`

func TestStalledRolloutLeavesOldPodsWhole(t *testing.T) {
	env := harness.New(t)
	// With ReplicaSets synced and so short a grace, one that was taken for a copy would be swept.
	env.StartAgent("--resources=deployments,replicasets", "--orphan-grace=1s")
	up := env.Place("shop")
	rollOut := func(name, probe string, deadline int) error {
		up.Apply(fmt.Sprintf(release, name, probe, deadline))
		_, err := up.TryKubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String())
		return err
	}
	if err := rollOut("old", "true", 600); err != nil {
		t.Fatal(err)
	}
	down := env.Mapped("shop")
	pod := "pod/" + down.List("pods", "release=old")[0].GetName()
	token := "secret/" + down.Credentials(pod, ".spec").GetName()

	harness.Refused(t, "waiting for Pods that never get ready", rollOut("stalled", "false", 10), "exceeded its progress deadline")
	down.Expect("configmap/old")
	down.Expect(token)
	harness.Equal(t, "the old Pod's release", down.Kubectl("exec", pod, "--", "cat", "/config/release"), "old")

	up.Apply(fmt.Sprintf(release, "new", "true", 600))
	for _, ref := range []string{pod, token, "configmap/old", "configmap/stalled"} {
		down.AwaitGone(ref)
	}
	harness.Equal(t, "the number of ReplicaSets", len(down.List("replicasets")), 3)
}

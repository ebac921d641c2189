package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const idlePod = `{terminationGracePeriodSeconds: 1, restartPolicy: %s, containers: [{name: app, image: "` + lab.BusyboxImage + `",
  envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: settings}}]}]}`

// everyDefaultKind takes a PodSpec that restarts, and one that does not. The lab has no volumes, so the claims stay Pending.
const everyDefaultKind = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red}}
---
{apiVersion: v1, kind: Secret, metadata: {name: settings}, stringData: {key: one}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: %[1]s}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db},
  spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: %[1]s}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: store},
  spec: {selector: {matchLabels: {app: store}}, template: {metadata: {labels: {app: store}}, spec: %[1]s},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: probe},
  spec: {selector: {matchLabels: {app: probe}}, template: {metadata: {labels: {app: probe}}, spec: %[1]s}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: pool},
  spec: {selector: {matchLabels: {app: pool}}, template: {metadata: {labels: {app: pool}}, spec: %[1]s}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {suspend: false, template: {metadata: {labels: {app: once}}, spec: %[2]s}}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {schedule: "@every 5s", concurrencyPolicy: Forbid,
  jobTemplate: {spec: {template: {metadata: {labels: {app: report}}, spec: %[2]s}}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: bare}}, spec: %[1]s}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}, ingress: [{}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}`

// releasedResources are those that the released agent syncs or mirrors by default.
var releasedResources = strings.Fields(`deployments statefulsets daemonsets replicasets jobs cronjobs pods services ingresses
	networkpolicies persistentvolumeclaims horizontalpodautoscalers poddisruptionbudgets endpointslices configmaps secrets`)

func TestUpgradeFromTheReleaseDisturbsNothing(t *testing.T) {
	env := harness.New(t)
	released, home := env.WithProgram(lab.ReleasedSyncer), env.Down.In("upgraded-agent")
	registered := released.Syncer("register", "east", "--from-kubeconfig", env.Up.Kubeconfig,
		"--image=lab.invalid/missing:1", "--dns-image=", "--agent-namespace", home.Namespace)
	if registered.Code != 0 {
		t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	t.Cleanup(func() { home.Delete("namespace/" + home.Namespace) })
	home.Kubectl("apply", "-f", env.File("east.yaml", registered.Stdout))
	// The harness would turn these off beside a config file.
	old := released.StartInstalledAgent(home, "--mirror=pods,replicasets,jobs,persistentvolumeclaims,endpointslices,events",
		"--serve-only=limitranges,endpoints,nodes,ingressclasses,storageclasses,priorityclasses")

	up := env.Place("shop")
	up.Apply(fmt.Sprintf(everyDefaultKind, fmt.Sprintf(idlePod, "Always"), fmt.Sprintf(idlePod, "Never")))
	for _, app := range strings.Fields("web db probe pool once report bare") {
		up.Await("pod/"+awaitOnly(t, up, "pods", "app="+app).GetName(), harness.Condition("Ready", "True"))
	}
	up.Await("pod/store-0")
	up.Await("pvc/data-store-0")
	awaitOnly(t, up, "endpointslices", "kubernetes.io/service-name=web")
	down := env.Mapped("shop")
	old.Stop()
	upstream, cluster := inventory(up), inventory(down)

	defaults := config.Default()
	agent := env.StartInstalledAgent(home, "--resources="+strings.Join(defaults.Resources, ","), "--mirror="+strings.Join(defaults.Mirror, ","),
		"--serve-only="+strings.Join(defaults.ServeOnly, ","), "--show="+strings.Join(defaults.Show, ","))
	const lacking = `.status.conditions[?(@.type=="Permitted")].message`
	env.Up.Await("synctarget/east", harness.Contains(lacking, "resourcequotas"), harness.Contains(lacking, "storageclasses"), harness.Contains(lacking, "read CRDs"))
	up.Patch("configmap/settings", `data: {colour: green}`)
	down.Await("configmap/settings", harness.Field(".data.colour", "green"))
	// An edit of each original has it translated and applied anew, which is when a changed injection would show.
	for _, ref := range strings.Fields(`deployment/web statefulset/db statefulset/store daemonset/probe replicaset/pool job/once
		cronjob/report pod/bare service/web ingress/web networkpolicy/web pvc/data hpa/web pdb/web`) {
		up.Patch(ref, `metadata: {labels: {edited: "yes"}}`)
		down.Await(ref, harness.Field(".metadata.labels.edited", "yes"))
	}
	pod := "pod/" + awaitOnly(t, down, "pods", "app=web").GetName()
	down.Patch(pod, `metadata: {labels: {seen: "yes"}}`)
	up.Await(pod, harness.Field(".metadata.labels.seen", "yes"))

	harness.Equal(t, "what the workspace has", inventory(up), upstream)
	harness.Equal(t, "what the cluster has", inventory(down), cluster)
	env.Up.Await("synctarget/east", harness.Condition("Ready", "True"), harness.Field(".status.failures", ""))
	harness.Equal(t, "the refusals in the log", strings.Join(agent.LogLines(`(?i)forbidden|may not`), ""), "")

	up.Patch("deployment/web", `spec: {template: {metadata: {annotations: {edition: second}}}}`)
	up.Kubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String())
	up.AwaitGone(pod)
}

// inventory has a line for each object, with all that would change if it were replaced, rolled or restarted.
func inventory(side *harness.Side) string {
	var lines []string
	for _, resource := range releasedResources {
		for _, o := range side.List(resource) {
			lines = append(lines, fmt.Sprintln(resource, o.GetName(), o.GetUID(), o.GetDeletionTimestamp(), o.Field(".data.token"),
				o.Field(".spec.template"), o.Field(".spec.jobTemplate"), o.Field(".status.containerStatuses[*].containerID")))
		}
	}
	return strings.Join(lines, "")
}

package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const idlePod = `{terminationGracePeriodSeconds: 1, restartPolicy: %s, containers: [{name: app, image: "` + lab.BusyboxImage + `",
  envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: settings}}]}]}`

// everyDefaultKind takes a PodSpec that restarts, and one that does not. No volume fits the claims, so they stay Pending.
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
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {volumeName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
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

// boundClaims takes a storage class.
const boundClaims = `
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound},
  spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: left},
  spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

// freeVolume takes a storage class and a number. No Pod mounts it.
const freeVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]d},
  spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /unused}}}`

// pinnedPods takes a PodSpec that names a node. No earlier release sent that name down.
const pinnedPods = `
{apiVersion: v1, kind: Pod, metadata: {name: pinned, labels: {app: pinned}}, spec: %[1]s}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: local},
  spec: {selector: {matchLabels: {app: local}}, template: {metadata: {labels: {app: local}}, spec: %[1]s}}}`

// laterInjections get the injection versions 2 and 3 from the latest release. They take a PodSpec with scratchVolume, and a Pod's address.
const laterInjections = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: scratch},
  spec: {selector: {matchLabels: {app: scratch}}, template: {metadata: {labels: {app: scratch}}, spec: %s}}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: manual}, subsets: [{addresses: [{ip: %q}], ports: [{port: 80}]}]}`

const scratchVolume = `volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {
  spec: {volumeName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]`

// placedUnit takes a PodSpec.
const placedUnit = `
{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: any}, spec: {failoverAfter: 1h, fence: true}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: placed, labels: {kcp-syncer.dev/placement: any}},
  spec: {selector: {matchLabels: {app: placed}}, template: {metadata: {labels: {app: placed}}, spec: %s}}}`

// releasedResources are those that both releases sync or mirror by default.
var releasedResources = strings.Fields(`deployments statefulsets daemonsets replicasets jobs cronjobs pods services ingresses
	networkpolicies persistentvolumeclaims horizontalpodautoscalers poddisruptionbudgets endpointslices configmaps secrets`)

// restartingPod returns a PodSpec with further fields.
func restartingPod(fields ...string) string {
	return fmt.Sprintf(idlePod, strings.Join(append([]string{"Always"}, fields...), ", "))
}

func TestUpgradeFromEachReleaseDisturbsNothing(t *testing.T) {
	t.Parallel()
	t.Run("the oldest", func(t *testing.T) {
		u := installRelease(t, lab.ReleasedSyncer, "--mirror=pods,replicasets,jobs,persistentvolumeclaims,endpointslices,events",
			"--serve-only=limitranges,endpoints,nodes,ingressclasses,storageclasses,priorityclasses")
		// That release wrote its own lists out, and the upgrade keeps them. It had no list to show, so that has the default.
		u.lists = append(u.lists, "--show="+strings.Join(config.Default().Show, ","))
		u.expectNoDisturbance()
	})
	t.Run("the latest", func(t *testing.T) {
		u := installRelease(t, lab.PreviousSyncer, defaultLists()...)
		u.up.Apply(fmt.Sprintf(placedUnit, restartingPod()))
		u.up.Apply(fmt.Sprintf(laterInjections, restartingPod(scratchVolume), u.up.Get("pod/bare").Field(".status.podIP")))
		const stamp = `.metadata.annotations.kcp-syncer\.dev/applied`
		for ref, version := range map[string]string{"deployment/web": "1", "deployment/scratch": "2", "endpoints/manual": "3"} {
			got, _, _ := strings.Cut(u.down.Await(ref).Field(stamp), ".")
			harness.Equal(t, "the injection version of "+ref, got, version)
		}
		u.awaitRunning("placed")
		u.up.Await("pvc/" + awaitOnly(t, u.up, "pods", "app=scratch").GetName() + "-scratch")
		u.up.Await("endpoints/web")
		u.up.Expect("deployment/placed", harness.Field(`.metadata.annotations.kcp-syncer\.dev/placed`, "east"))
		u.down.Expect("deployment/placed", harness.Contains(".metadata.labels", "kcp-syncer.dev/fence"))
		u.expectNoDisturbance("deployment/placed", "deployment/scratch", "endpoints/manual")
	})
}

// defaultLists returns flags for those that the harness would turn off beside a config file.
func defaultLists() []string {
	defaults := config.Default()
	return []string{"--mirror=" + strings.Join(defaults.Mirror, ","), "--serve-only=" + strings.Join(defaults.ServeOnly, ","), "--show=" + strings.Join(defaults.Show, ",")}
}

// upgrade is an installation of an earlier release, with its running agent and workloads.
type upgrade struct {
	t              *testing.T
	env            *harness.Env
	old            *harness.Agent
	home, up, down *harness.Side
	// lists are flags for the installed settings that the harness would turn off.
	lists []string
}

// installRelease registers and starts a release, and has it run a workload of each default kind.
func installRelease(t *testing.T, release string, flags ...string) upgrade {
	env := harness.New(t)
	u := upgrade{t: t, env: env, home: env.Down.In("upgraded-" + release), lists: flags}
	t.Cleanup(func() { u.home.Delete("namespace/" + u.home.Namespace) })
	u.register(env.WithProgram(release), "--image=lab.invalid/missing:1", "--dns-image=")
	u.old = env.WithProgram(release).StartInstalledAgent(u.home, flags...)

	env.Down.Apply(fmt.Sprintf(freeVolume, release, 1) + "\n---\n" + fmt.Sprintf(freeVolume, release, 2))
	u.up = env.Place("shop")
	u.up.Apply(fmt.Sprintf(everyDefaultKind, restartingPod(), fmt.Sprintf(idlePod, "Never")))
	u.up.Apply(fmt.Sprintf(pinnedPods, restartingPod("nodeName: "+lab.NodeName)))
	u.up.Apply(fmt.Sprintf(boundClaims, release))
	u.down = env.Mapped("shop")
	u.awaitRunning(strings.Fields("web db probe pool once report bare pinned local")...)
	u.up.Await("pod/store-0")
	u.up.Await("pvc/data-store-0")
	awaitOnly(t, u.up, "endpointslices", "kubernetes.io/service-name=web")
	for _, claim := range []string{"pvc/bound", "pvc/left"} {
		u.up.Await(claim, harness.Field(".status.phase", "Bound"), harness.Contains(".spec.volumeName", release))
	}
	u.up.Patch("pvc/left", `metadata: {labels: {kcp-syncer.dev/target: ""}}`)
	u.up.Await("pvc/left", harness.Field(retainedMark, "east"), harness.Field(".metadata.finalizers", ""))
	return u
}

const retainedMark = `.metadata.annotations.kcp-syncer\.dev/retained`

// register applies what the command prints. The agent's Pods find no image, since the test runs the agent.
func (u upgrade) register(env *harness.Env, flags ...string) {
	u.t.Helper()
	registered := env.Syncer(append([]string{"register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--agent-namespace", u.home.Namespace}, flags...)...)
	if registered.Code != 0 {
		u.t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	u.home.Kubectl("apply", "-f", env.File("east.yaml", registered.Stdout))
}

func (u upgrade) awaitRunning(apps ...string) {
	u.t.Helper()
	for _, app := range apps {
		u.up.Await("pod/"+awaitOnly(u.t, u.up, "pods", "app="+app).GetName(), harness.Condition("Ready", "True"))
	}
}

// expectNoDisturbance upgrades as the runbook says. It takes the originals that there are besides those of installRelease.
func (u upgrade) expectNoDisturbance(originals ...string) {
	t, env, up, down := u.t, u.env, u.up, u.down
	// A Job's selector and labels come to have the UID that it has in the workspace, and a Service comes to show its IP families.
	const allocated = ` .metadata.annotations.kcp-syncer\.dev/allocated`
	newlyShown := []string{"jobs .spec.template", "jobs" + allocated, "services" + allocated}
	upstream, cluster := inventory(up, newlyShown...), inventory(down)
	u.register(env, "--upgrade", "--to-kubeconfig", env.Down.Kubeconfig, "--image=lab.invalid/missing:2")
	u.old.Stop()
	agent := env.StartInstalledAgent(u.home, u.lists...)

	up.Patch("configmap/settings", `data: {colour: green}`)
	down.Await("configmap/settings", harness.Field(".data.colour", "green"))
	// An edit of each original has it translated and applied anew, which is when a changed injection would show.
	for _, ref := range append(originals, strings.Fields(`deployment/web deployment/local statefulset/db statefulset/store daemonset/probe replicaset/pool
		job/once cronjob/report pod/bare pod/pinned service/web ingress/web networkpolicy/web pvc/data pvc/bound hpa/web pdb/web`)...) {
		up.Patch(ref, `metadata: {labels: {edited: "yes"}}`)
		down.Await(ref, harness.Field(".metadata.labels.edited", "yes"))
	}
	pod := "pod/" + awaitOnly(t, down, "pods", "app=web").GetName()
	down.Patch(pod, `metadata: {labels: {seen: "yes"}}`)
	up.Await(pod, harness.Field(".metadata.labels.seen", "yes"))
	awaitOnly(t, up, "pods", "batch.kubernetes.io/controller-uid="+string(up.Get("job/once").GetUID()))

	harness.Equal(t, "the changes in the workspace", cmp.Diff(upstream, inventory(up, newlyShown...)), "")
	harness.Equal(t, "the changes in the cluster", cmp.Diff(cluster, inventory(down)), "")
	// No earlier release sent this down.
	down.Expect("statefulset/store", harness.Field(".spec.persistentVolumeClaimRetentionPolicy.whenScaled", "Delete"))
	env.Up.Await("synctarget/east", harness.Condition("Ready", "True"), harness.Condition("Permitted", ""),
		harness.Field(".status.failures", ""), harness.Field(".spec.paused", ""))
	harness.Equal(t, "the refusals in the log", strings.Join(agent.LogLines(`(?i)forbidden|may not`), ""), "")

	t.Log("a retained claim is taken up again, and an edited template rolls")
	retained := down.Get("pvc/left")
	up.Patch("pvc/left", `metadata: {labels: {kcp-syncer.dev/target: null}}`)
	down.Await("pvc/left", harness.Field(retainedMark, ""), harness.Field(".metadata.uid", string(retained.GetUID())))
	up.Patch("deployment/web", `spec: {template: {metadata: {annotations: {edition: second}}}}`)
	up.Kubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String())
	up.AwaitGone(pod)
}

// inventory lists, of each object, all that would change if it were replaced, rolled or restarted, or if one of
// its marks were not understood. It leaves out the exceptions, each of which is a resource and a path.
func inventory(side *harness.Side, exceptions ...string) []string {
	paths := strings.Fields(`.metadata.uid .metadata.deletionTimestamp .metadata.ownerReferences[*].uid .data.token .spec.template .spec.jobTemplate
		.spec.volumeClaimTemplates .spec.persistentVolumeClaimRetentionPolicy.whenDeleted .spec.volumeName .spec.clusterIP .spec.ports[*].nodePort
		.status.containerStatuses[*].containerID .metadata.labels.kcp-syncer\.dev/fence`)
	for _, mark := range strings.Fields("allocated placed started retained mirror upstream-uid fence-after") {
		paths = append(paths, `.metadata.annotations.kcp-syncer\.dev/`+mark)
	}
	var lines []string
	for _, resource := range releasedResources {
		// No earlier release had the policies that isolate a workspace.
		for _, o := range side.List(resource, "!kcp-syncer.dev/isolation") {
			for _, path := range paths {
				if value := o.Field(path); value != "" && !slices.Contains(exceptions, resource+" "+path) {
					lines = append(lines, fmt.Sprintf("%s/%s %s %s", resource, o.GetName(), path, value))
				}
			}
		}
	}
	return lines
}

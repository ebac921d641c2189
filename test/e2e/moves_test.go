package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const dataKeptIn = `.metadata.annotations.kcp-syncer\.dev/retained`

var beingDeleted = harness.Contains(".metadata.deletionTimestamp", "Z")

// holdBack keeps an object from going, as Pods that are slow to stop would, until the result is called.
func holdBack(side *harness.Side, ref string) (letGo func()) {
	side.Await(ref)
	side.Kubectl("patch", ref, "--patch", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	return func() {
		side.Kubectl("patch", ref, "--patch", `{"metadata": {"$deleteFromPrimitiveList/finalizers": ["example.com/hold"]}}`)
	}
}

// bindToVolume gives a claim in the cluster a volume, and returns it once it is bound.
func bindToVolume(down *harness.Side, claim string) harness.Object {
	down.Await("pvc/" + claim)
	down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: {accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: %[2]s}, claimRef: {namespace: %[1]s, name: %[2]s}}}`, down.Namespace, claim))
	return down.Await("pvc/"+claim, harness.Field(".status.phase", "Bound"))
}

func deploymentMounting(name, claim string) string {
	return deploymentWith(name, `{containers: [{name: app, image: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: `+claim+`}}]}`)
}

// journey is a namespace that starts in the east.
type journey struct {
	east, west *harness.Env
	up         *harness.Side
	t          *testing.T
}

func (j journey) in(env *harness.Env) *harness.Side { return env.Mapped(j.up.Namespace) }

func (j journey) moveTo(env *harness.Env) { env.Place(j.up.Namespace) }

func (j journey) expectAbsentIn(env *harness.Env, ref string) {
	if namespace, ok := env.MappedNamespaces()[j.up.Namespace]; ok {
		env.Down.In(namespace).ExpectAbsent(ref)
	}
}

func TestMovesBetweenClusters(t *testing.T) {
	const resources = "--resources=deployments,statefulsets,services,persistentvolumeclaims"
	east := harness.New(t)
	// Without its watch cache, a server passes etcd's compaction on to its clients.
	west := east.WithTarget("west").WithNewCluster("--service-cluster-ip-range=10.97.0.0/16", "--watch-cache=false")
	link := west.Link(west.Down)
	east.StartAgent(resources)
	west.StartAgent(resources, "--to-kubeconfig="+link.Kubeconfig)

	t.Run("a watch of the cluster is compacted away", func(t *testing.T) { resumeAfterCompaction(t, west.For(t), link) })
	t.Run("the cluster's server crashes", func(t *testing.T) {
		b := prepareBacklog(west.For(t), "crash")
		link.Set(harness.Hanging)
		b.pileUp()
		west.Cluster.APIServer.Stop()
		link.Set(harness.Healthy)
		if err := west.Cluster.APIServer.Start(); err != nil {
			t.Fatal(err)
		}
		b.awaitCleared()
	})
	for name, run := range map[string]func(journey){
		"by-namespace-label": moveByNamespaceLabel,
		"by-object-label":    moveByObjectLabel,
		"allocated-values":   moveAllocatesAnew,
		"claim":              moveLeavesClaim,
		"claim-bound-late":   moveTurnsBackForLateVolume,
		"statefulset":        moveLeavesClaimsOfStatefulSet,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(journey{east: east.For(t), west: west.For(t), up: east.For(t).Place(name), t: t})
		})
	}
}

func (j journey) expectHandOver(move func()) {
	letGo := holdBack(j.in(j.east), "deployment/web")
	move()
	j.in(j.east).Await("deployment/web", beingDeleted)
	j.west.AwaitIdle()
	j.expectAbsentIn(j.west, "deployment/web")

	letGo()
	j.in(j.west).Await("deployment/web")
	j.expectAbsentIn(j.east, "deployment/web")
	j.in(j.west).SetStatus("deployment/web", `{replicas: 2}`)
	j.up.Await("deployment/web", harness.Field(".status.replicas", "2"), harness.Field(".metadata.finalizers[*]", "kcp-syncer.dev/west"))
	harness.Equal(j.t, "the Warnings of a healthy move", j.up.Kubectl("get", "events", "--field-selector=type=Warning", "-o", "name"), "")
}

func moveByNamespaceLabel(j journey) {
	j.up.Apply(deployment("web", "web:1"))
	j.expectHandOver(func() { j.moveTo(j.west) })
}

func moveByObjectLabel(j journey) {
	j.up.Apply(deployment("web", "web:1") + "\n---\n" + deployment("stays", "web:1"))
	stays := j.in(j.east).Await("deployment/stays")
	j.expectHandOver(func() { j.up.Kubectl("label", "deployment/web", "kcp-syncer.dev/target=west") })
	j.in(j.east).Expect("deployment/stays", stillIs(stays))
	j.expectAbsentIn(j.west, "deployment/stays")
}

func moveAllocatesAnew(j journey) {
	j.up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`)
	old := j.up.Await("service/web", harness.Contains(".spec.clusterIP", "10.96."))
	j.west.Down.Apply(`{apiVersion: v1, kind: Service, metadata: {name: squatter},
  spec: {type: NodePort, ports: [{port: 80, nodePort: ` + old.Field(firstNodePort) + `}]}}`)

	j.moveTo(j.west)
	moved := j.in(j.west).Await("service/web", harness.Contains(".spec.clusterIP", "10.97."))
	j.up.Await("service/web",
		harness.Field(".spec.clusterIP", moved.Field(".spec.clusterIP")), harness.Field(firstNodePort, moved.Field(firstNodePort)))
}

// expectDataToStay sees a move blocked by a bound claim. It then leaves that behind, comes back, leaves again, and gives up the data.
// marked is the original that names the cluster with the data.
func (j journey) expectDataToStay(workload, marked string, claim harness.Object) {
	east, claimRef := j.in(j.east), "pvc/"+claim.GetName()
	running := east.Get(workload)
	j.moveTo(j.west)
	j.up.AwaitWarning(workload, "its data is here, in the claim "+claim.GetName())
	east.Expect(workload, stillIs(running))

	leave := func() {
		j.east.WithTarget("").Place(j.up.Namespace)
		j.up.Await(marked, harness.Field(dataKeptIn, "east"))
		east.AwaitGone(workload)
		j.moveTo(j.west)
		j.up.AwaitWarning(workload, "DataRetained")
		j.expectAbsentIn(j.west, workload)
		j.expectAbsentIn(j.west, claimRef)
		east.Expect(claimRef, stillIs(claim), harness.Field(dataKeptIn, "east"))
	}
	leave()

	j.moveTo(j.east)
	east.Await(workload)
	east.Await(claimRef, stillIs(claim), harness.Field(dataKeptIn, ""))
	j.up.Await(marked, harness.Field(dataKeptIn, ""))

	leave()
	j.up.Kubectl("annotate", marked, "kcp-syncer.dev/retained-")
	j.in(j.west).Await(workload)
	east.Expect(claimRef, stillIs(claim), harness.Field(".status.phase", "Bound"))
}

func moveLeavesClaim(j journey) {
	j.up.Apply(claimNamed("data") + "\n---\n" + deploymentMounting("db", "data"))
	j.in(j.east).Await("deployment/db")
	claim := bindToVolume(j.in(j.east), "data")
	j.up.Await("pvc/data", harness.Field(".status.phase", "Bound"))
	j.expectDataToStay("deployment/db", "pvc/data", claim)
	j.in(j.west).Expect("pvc/data", harness.Field(".spec.volumeName", ""))
}

func moveTurnsBackForLateVolume(j journey) {
	j.up.Apply(claimNamed("data") + "\n---\n" + deploymentMounting("db", "data"))
	east := j.in(j.east)
	letGo := holdBack(east, "deployment/db")
	j.moveTo(j.west)
	east.Await("deployment/db", beingDeleted)

	claim := bindToVolume(east, "data")
	j.up.AwaitWarning("deployment/db", "its data is here")
	letGo()
	east.Await("deployment/db", harness.Field(".metadata.deletionTimestamp", ""))
	east.Expect("pvc/data", stillIs(claim), harness.Field(dataKeptIn, ""))
	j.expectAbsentIn(j.west, "deployment/db")
}

func moveLeavesClaimsOfStatefulSet(j journey) {
	j.up.Apply(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: a}]}},
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)
	east := j.in(j.east)
	// With Delete, the cluster's controller would make the copy the owner of its claims.
	east.Await("statefulset/db", harness.Field(".spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Retain"))
	east.Apply(claimNamed("data-db-0"))
	j.expectDataToStay("statefulset/db", "statefulset/db", bindToVolume(east, "data-db-0"))
}

func resumeAfterCompaction(t *testing.T, env *harness.Env, link *harness.Link) {
	b := prepareBacklog(env, "compaction")
	link.Set(harness.Hanging)
	link.Cut()
	link.AwaitVictims(t, 1)
	b.pileUp()
	b.down.Apply(configMapOf("latest", "x"))

	request := fmt.Sprintf(`{"revision": %q, "physical": true}`, b.down.Get("configmap/latest").GetResourceVersion())
	answer, err := http.Post(env.Cluster.Etcd.URL+"/v3/kv/compaction", "application/json", strings.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	harness.Includes(t, "a watch from before the compaction", b.down.Kubectl("get", "--raw",
		"/apis/apps/v1/deployments?watch=true&timeoutSeconds=30&resourceVersion="+b.bystander.GetResourceVersion()), `"code":410`)

	link.Set(harness.Healthy)
	b.awaitCleared()
}

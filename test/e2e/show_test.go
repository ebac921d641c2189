package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const clustersOf = `.metadata.annotations.kcp-syncer\.dev/clusters`

func storageClass(name, provisioner string) string {
	return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s}`, name, provisioner)
}

func TestClustersShowWhatTheyOffer(t *testing.T) {
	east := harness.New(t).WithNewCluster()
	west := east.WithNewCluster().WithTarget("west")
	up := east.Up
	east.Down.Apply(storageClass("fast", "east.example/ssd"))
	west.Down.Apply(storageClass("fast", "west.example/ssd") + "\n---\n" + storageClass("cheap", "west.example/tape"))
	flags := []string{"--resources=persistentvolumeclaims,pods,services,endpoints,endpointslices", "--serve-only=nodes"}
	west.StartAgent(append(flags, "--show=storageclasses")...)
	up.Await("storageclass/fast", harness.Field(clustersOf, "west"))
	upstream := east.Record(up)
	agent := east.StartAgent(append(flags, "--show=storageclasses,persistentvolumes", "--from-kubeconfig="+upstream.Kubeconfig, "--workload-server="+east.KCP.URL)...)
	shared := up.Await("storageclass/fast", harness.Field(clustersOf, "east,west"), harness.Field(".provisioner", "east.example/ssd"))

	t.Run("a user's own is left alone", func(t *testing.T) {
		up := up.For(t)
		up.Apply(storageClass("mine", "user.example/disk"))
		east.Down.For(t).Apply(storageClass("mine", "east.example/ssd") + "\n---\n" + storageClass("later", "east.example/ssd"))
		up.Await("storageclass/later")
		up.Expect("storageclass/mine", harness.Field(clustersOf, ""), harness.Field(".provisioner", "user.example/disk"))
		up.Expect("storageclass/fast", harness.Field(".metadata.resourceVersion", shared.GetResourceVersion()))
	})
	t.Run("an edit is undone", func(t *testing.T) {
		up := up.For(t)
		up.Patch("storageclass/cheap", `provisioner: user.example/disk`)
		up.Await("storageclass/cheap", harness.Field(".provisioner", "west.example/tape"))
		up.AwaitWarning("storageclass/cheap", "EditUndone")
	})
	t.Run("only the volumes of its own claims", func(t *testing.T) {
		up, env := up.For(t), east.For(t)
		env.Down.Apply(claimNamed("data"))
		bindToVolume(env.Down, "data")
		env.Place("shop").Apply(claimNamed("data"))
		volume := bindToVolume(env.Mapped("shop"), "data").Field(".spec.volumeName")
		up.Await("pv/"+volume, harness.Field(".spec.claimRef.namespace", "shop"), harness.Field(".status.phase", "Bound"))
		harness.Equal(t, "the number of volumes", len(up.List("persistentvolumes")), 1)
	})
	t.Run("the Service kubernetes", func(t *testing.T) { expectServiceKubernetes(t, east.For(t)) })
	t.Run("the Nodes of its own Pods", func(t *testing.T) { expectNodesInUse(t, east.For(t), west.For(t)) })
	t.Run("a restart writes nothing", func(t *testing.T) {
		east.For(t).AwaitIdle()
		agent.Stop()
		upstream.Reset()
		agent.Start()
		east.Down.For(t).Apply(storageClass("last", "east.example/ssd"))
		up.For(t).Await("storageclass/last")
		east.For(t).Place("mall").Kubectl("create", "service", "clusterip", "last", "--tcp=80")
		east.For(t).Mapped("mall").Await("service/last")
		east.For(t).AwaitIdle()
		for _, write := range upstream.Writes() {
			if path := write.URL.Path; strings.Contains(path, "/nodes") || strings.Contains(path, "/namespaces/default/") {
				t.Errorf("needless write: %s", write)
			}
		}
	})

	east.Down.Delete("storageclass/fast")
	up.Await("storageclass/fast", harness.Field(clustersOf, "west"), harness.Field(".provisioner", "west.example/ssd"))
	west.Down.Delete("storageclass/fast")
	up.AwaitGone("storageclass/fast")
}

// addNode gives a cluster a Node in a zone, with much that a workspace is not to see.
func addNode(env *harness.Env, name, zone string) {
	env.Down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, spec: {providerID: "cloud://secret"},
  metadata: {name: %s, labels: {topology.kubernetes.io/zone: %s, pool: secret}, annotations: {rack: secret}}}`, name, zone))
	beat(env, name, "2027-01-01T00:00:00Z")
}

func beat(env *harness.Env, node, at string) {
	env.Down.SetStatus("node/"+node, fmt.Sprintf(`{addresses: [{type: Hostname, address: secret}], conditions: [{type: Ready, status: "True", lastHeartbeatTime: %q}]}`, at))
}

// runOn places a Pod, and does what the scheduler would.
func runOn(env *harness.Env, namespace, pod, node string) {
	env.Place(namespace).Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}`, pod, oneContainer))
	down := env.Mapped(namespace)
	down.Await("pod/" + pod)
	down.Kubectl("create", "-f", env.File("binding.yaml", fmt.Sprintf(`{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {name: %s}}`, pod, node)))
}

func expectNodesInUse(t *testing.T, east, west *harness.Env) {
	const zone = `.metadata.labels.topology\.kubernetes\.io/zone`
	up := east.Up
	addNode(east, "one", "east-1")
	addNode(east, "other", "east-2")
	addNode(west, "one", "west-1")
	east.Place("mall").Apply(`{apiVersion: v1, kind: Pod, metadata: {name: unscheduled}, spec: {nodeName: other, ` + oneContainer + `}}`)
	runOn(west, "bank", "ledger", "one")
	up.Await("node/one", harness.Field(zone, "west-1"))
	runOn(east, "mall", "web", "one")
	shown := up.Await("node/one", harness.Field(clustersOf, "east,west"), harness.Field(zone, "east-1"), harness.Condition("Ready", "True"))
	harness.Equal(t, "whether it tells of the machine", strings.Contains(up.Kubectl("get", "node/one", "-o", "yaml"), "secret"), false)

	t.Log("a heartbeat and the end of the last Pod change nothing")
	runOn(east, "mall", "brief", "two")
	addNode(east, "two", "east-2")
	up.Await("node/two")
	beat(east, "one", "2027-01-01T00:05:00Z")
	up.In("mall").Kubectl("delete", "pod/web", "--wait=false")
	east.Mapped("mall").Kubectl("delete", "pod/web", "--force", "--ignore-not-found")
	up.In("mall").AwaitGone("pod/web")
	east.AwaitIdle()
	up.Expect("node/one", harness.Field(".metadata.resourceVersion", shown.GetResourceVersion()))
	up.ExpectAbsent("node/other")

	east.Down.Kubectl("cordon", "one")
	up.Await("node/one", harness.Field(".spec.unschedulable", "true"))
	east.Down.Delete("node/one")
	up.Await("node/one", harness.Field(clustersOf, "west"), harness.Field(zone, "west-1"), harness.Field(".spec.unschedulable", "false"))
}

func expectServiceKubernetes(t *testing.T, east *harness.Env) {
	const service = "service/kubernetes"
	_, port, _ := strings.Cut(strings.TrimPrefix(east.KCP.URL, "https://"), ":")
	up, both := east.Place("default"), harness.Field(clustersOf, "east,west")
	up.Await(service, both, harness.Field(".spec.ports[*].port", "443"), harness.Field(".spec.ports[*].targetPort", port))
	up.Await("endpoints/kubernetes", both, harness.Field(".subsets[*].addresses[*].ip", east.Lab.Host), harness.Field(".subsets[*].ports[*].port", port))
	up.Await("endpointslice/kubernetes", both, harness.Field(".endpoints[*].addresses[*]", east.Lab.Host), harness.Field(".ports[*].port", port))

	t.Log("it goes to no cluster whatever its label, and comes back when it is deleted")
	up.Kubectl("label", service, "--overwrite", "kcp-syncer.dev/target=east")
	up.Kubectl("create", "service", "clusterip", "later", "--tcp=80")
	east.Mapped("default").Await("service/later")
	first := up.Await(service, harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, ""))
	east.AwaitIdle()
	harness.Equal(t, "what the cluster has", east.Mapped("default").Kubectl("get", "services,endpoints,endpointslices", "-o", "name"), "service/later")
	up.Delete(service)
	up.Await(service, harness.Replaces(first), both)

	t.Log("a user's own is left alone, and gets no endpoints of ours")
	up.Patch(service, `{metadata: {annotations: null, ownerReferences: null}, spec: {ports: [{port: 80}]}}`)
	up.AwaitGone("endpoints/kubernetes")
	up.AwaitGone("endpointslice/kubernetes")
	up.Expect(service, harness.Field(".spec.ports[*].port", "80"))
	up.Delete(service)
	up.Await("endpointslice/kubernetes", both)
}

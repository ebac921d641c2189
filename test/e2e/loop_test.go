package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const firstImage = podTemplate + ".containers[0].image"

func TestEditsArrive(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	up := env.Place("shop")

	up.Apply(deploymentWith("web", `{nodeSelector: {disk: ssd}, containers: [{name: app, image: "web:1"}, {name: proxy, image: "proxy:1"}]}`))
	down := env.Mapped("shop")
	original := up.Get("deployment/web")
	created := down.Await("deployment/web",
		harness.Field(podTemplate+".nodeSelector.disk", "ssd"),
		harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-uid`, string(original.GetUID())),
		harness.Field(`.metadata.managedFields[?(@.manager=="kcp-syncer")].operation`, "Apply"))

	up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web",
		harness.Field(podTemplate+".containers[*].image", "web:2"),
		harness.Field(podTemplate+".nodeSelector", ""),
		harness.Field(".metadata.uid", string(created.GetUID())))
}

func TestEditThatOvertakesAStatusWriteArrives(t *testing.T) {
	env := harness.New(t)
	link := env.Link(env.Up)
	env.StartAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig)
	up := env.Place("shop")
	roundTrip(env, "shop", "web")
	down := env.Mapped("shop")

	link.Set(harness.Hanging)
	down.SetStatus("deployment/web", `{replicas: 2}`)
	link.AwaitVictims(t, 1)
	up.Apply(deployment("web", "web:2"))
	link.Set(harness.Healthy)
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
}

func TestDriftIsRepaired(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	env.Place("shop").Apply(deployment("web", "web:1"))
	down := env.Mapped("shop")
	created := down.Await("deployment/web")

	down.Kubectl("label", "deployment/web", "team=platform")
	down.Kubectl("set", "image", "deployment/web", "app=drifted:1")
	down.Await("deployment/web", harness.Field(firstImage, "web:1"), harness.Field(".metadata.labels.team", "platform"))

	down.Delete("deployment/web")
	down.Await("deployment/web", harness.Replaces(created), harness.Field(firstImage, "web:1"))
}

func TestOriginalOutlivesItsCopy(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1"))
	down := env.Mapped("shop")
	down.Await("deployment/web")
	down.Patch("deployment/web", `{metadata: {finalizers: [example.com/hold]}}`)

	up.Delete("deployment/web")
	down.Await("deployment/web", harness.Contains(".metadata.deletionTimestamp", "Z"))
	roundTrip(env, "shop", "later")
	up.Expect("deployment/web", harness.Contains(".metadata.finalizers", "kcp-syncer.dev/east"))

	down.Patch("deployment/web", `{metadata: {finalizers: null}}`)
	up.AwaitGone("deployment/web")

	env.Up.Delete("namespace/shop")
	env.Up.AwaitGone("namespace/shop")
	env.Down.AwaitGone("namespace/" + down.Namespace)
}

func TestObservedGenerationIsUpstreams(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")

	// Edits before placement put the generations of the two sides apart.
	env.Up.Kubectl("create", "namespace", "shop")
	for i := range 5 {
		env.Up.In("shop").Apply(deployment("web", "web:"+strconv.Itoa(i)))
	}
	up := env.Place("shop")
	down := env.Mapped("shop")
	report := func(observed harness.Object, replicas int) {
		down.SetStatus("deployment/web", fmt.Sprintf(`{observedGeneration: %d, replicas: %d}`, observed.GetGeneration(), replicas))
	}

	old := down.Await("deployment/web")
	report(old, 1)
	up.Await("deployment/web", harness.Field(".metadata.generation", "5"), harness.Field(".status.observedGeneration", "5"))

	up.Apply(deployment("web", "web:new"))
	current := down.Await("deployment/web", harness.Field(firstImage, "web:new"))
	report(old, 2)
	if up.Await("deployment/web", harness.Field(".status.replicas", "2")).Field(".status.observedGeneration") == "6" {
		t.Error("upstream says that the edit was observed, and the cluster does not")
	}

	report(current, 2)
	up.Await("deployment/web", harness.Field(".status.observedGeneration", "6"))
}

func TestNoNeedlessRequests(t *testing.T) {
	env := harness.New(t)
	upstream, cluster := env.Record(env.Up), env.Record(env.Down)
	agent := env.StartAgent("--resources=deployments", "--from-kubeconfig="+upstream.Kubeconfig, "--to-kubeconfig="+cluster.Kubeconfig)
	env.Place("shop").Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red}}`)
	env.Up.In("shop").Apply(deploymentWith("web", `{containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}]}`))
	roundTrip(env, "shop", "settled")
	env.Mapped("shop").Await("deployment/web")

	// quietAround makes the agent sync one new object, for which it must touch nothing else.
	quietAround := func(name string, prepare func()) {
		upstream.Reset()
		cluster.Reset()
		prepare()
		roundTrip(env, "shop", name)
		for _, recorder := range []*harness.Recorder{upstream, cluster} {
			writes := recorder.Writes()
			if len(writes) == 0 {
				t.Errorf("%s: no write was recorded", name)
			}
			for _, write := range writes {
				if !strings.Contains(write.URL.Path, "/deployments/"+name) {
					t.Errorf("%s: needless write: %s", name, write)
				}
			}
		}
	}

	quietAround("while-running", func() {})
	for _, request := range append(upstream.Requests(), cluster.Requests()...) {
		if strings.HasSuffix(request.URL.Path, "/deployments") && !request.IsWatch() {
			t.Errorf("the agent polls: %s", request)
		}
	}

	agent.Stop()
	quietAround("after-restart", agent.Start)
}

// roundTrip sends a new Deployment down and its status up, so that the agent has seen all earlier changes to
// Deployments, and then waits until it has done all its work. That lets a test show that something did not happen.
func roundTrip(env *harness.Env, namespace, name string) {
	up, ref := env.Up.In(namespace), "deployment/"+name
	up.Apply(deployment(name, "web:1"))
	down := env.Mapped(namespace)
	down.Await(ref)
	down.SetStatus(ref, `{replicas: 1}`)
	up.Await(ref, harness.Field(".status.replicas", "1"))
	env.AwaitIdle()
}

package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// slowServer takes some seconds to start, and serves on for some after it is told to stop.
func slowServer(replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: slow}},
  strategy: {rollingUpdate: {maxUnavailable: 0}}, template: {metadata: {labels: {app: slow}}, spec: {terminationGracePeriodSeconds: 5, containers: [{name: app, image: %q,
    command: [sh, -c, "sleep 3; echo hello | tee /tmp/index.html; exec httpd -f -p 8080 -h /tmp"],
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}}]}}}}`, replicas, lab.BusyboxImage)
}

// keepAsking sends ten requests a second to a ready Pod in whichever of some namespaces has one, and counts on so many being ready.
// The function that it returns ends that.
func keepAsking(t *testing.T, ready int, clusters ...*harness.Side) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience}
	ask := func() error {
		// One list of all namespaces is one moment.
		pods, err := clusters[0].Dynamic.Resource(podResource).List(t.Context(), metav1.ListOptions{LabelSelector: "app=slow"})
		if err != nil {
			return err
		}
		var addresses []string
		for _, item := range pods.Items {
			pod := harness.Object{Unstructured: &item}
			if slices.ContainsFunc(clusters, func(c *harness.Side) bool { return c.Namespace == pod.GetNamespace() }) &&
				pod.GetDeletionTimestamp() == nil && harness.Condition("Ready", "True")(pod) == nil {
				addresses = append(addresses, pod.Field(".status.podIP"))
			}
		}
		if len(addresses) < ready {
			return fmt.Errorf("%d Pods are ready, want %d", len(addresses), ready)
		}
		answer, err := client.Get("http://" + net.JoinHostPort(addresses[0], "8080"))
		if err == nil && answer.StatusCode != http.StatusOK {
			err = errors.New(answer.Status)
		}
		if answer != nil {
			answer.Body.Close()
		}
		return err
	}
	var asking sync.WaitGroup
	var requests int
	asking.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
			err := ask()
			if requests++; err != nil && t.Context().Err() == nil {
				t.Errorf("request %d to %s: %v", requests, clusters[0].Namespace, err)
			}
			return false, err
		})
	})
	t.Cleanup(asking.Wait)
	return func() {
		cancel()
		asking.Wait()
		t.Logf("%d requests to %s", requests, clusters[0].Namespace)
	}
}

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

func placedNamespace(env *harness.Env, name, placement string) {
	env.Up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {kcp-syncer.dev/placement: %s}}}`, name, placement))
}

func inCluster(env *harness.Env, target, namespace string) *harness.Side {
	return env.Down.In(namespace + "-" + env.Up.Get("synctargets/"+target).Field(".status.origin"))
}

func TestMovesLeaveNoGap(t *testing.T) {
	const web, onEast, onWest = "deployment/web", "{selector: {matchLabels: {name: east}}}", "{selector: {matchLabels: {name: west}}}"
	env := harness.New(t)
	gateway := env.StartGateway()
	for _, target := range []*harness.Env{env, env.WithTarget("west")} {
		target.StartAgent(gateway.AgentFlags("--resources=deployments", "--mirror=pods,replicasets", "--labels=name="+target.Target)...)
	}
	applyPlacement(env, "one", "clusters: ["+onWest+", "+onEast+"]", "east", "west")
	applyPlacement(env, "split", "mode: Split, clusters: ["+onEast+"]")
	user := env.Connect(gateway.Through(env.Up.Access))
	replicas := map[string]int{"one": 1, "split": 2}
	for name, count := range replicas {
		placedNamespace(env, name, name)
		user.In(name).Apply(slowServer(count))
	}
	for name, count := range replicas {
		user.In(name).Await(web, harness.Field(".status.readyReplicas", fmt.Sprint(count)))
		defer keepAsking(t, count, inCluster(env, "east", name), inCluster(env, "west", name))()
	}
	awaitShare := func(share string) {
		t.Helper()
		inCluster(env, "east", "split").Await(web, harness.Field(".spec.replicas", share), harness.Field(".status.readyReplicas", share))
	}

	t.Log("a cluster joins a Split")
	applyPlacement(env, "split", "mode: Split")
	awaitShare("1")

	t.Log("it drains")
	env.Up.Patch("synctargets/west", `spec: {draining: true}`)
	env.Up.Await("synctargets/west", harness.Condition("Drained", "True"))
	inCluster(env, "east", "one").Expect(web, harness.Field(".status.readyReplicas", "1"))
	inCluster(env, "east", "split").Expect(web, harness.Field(".status.readyReplicas", "2"))
	user.In("one").AwaitOutput("hello", "logs", web)

	t.Log("it comes back")
	env.Up.Patch("synctargets/west", `spec: {draining: false}`)
	awaitShare("1")
}

// The canary is west, so that the stages' order is not that of the names.
func TestBadReleaseHaltsAndIsTakenBack(t *testing.T) {
	const web = "deployment/web"
	env := harness.New(t)
	gateway := env.StartGateway()
	for _, target := range []*harness.Env{env, env.WithTarget("west")} {
		target.StartAgent(gateway.AgentFlags("--resources=deployments,services", "--mirror=pods,replicasets", "--labels=name="+target.Target)...)
	}
	for _, helm := range []string{"helm", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			env := env.For(t)
			place := func(soak, zone string) {
				applyPlacement(env, helm, fmt.Sprintf(`mode: Each, rollout: {stages: [{selector: {matchLabels: {name: west}}, soak: %s}]},
					overrides: [{target: {kind: Deployment}, patch: {spec: {template: {metadata: {labels: {zone: "%s-${cluster.name}"}},
					spec: {containers: [{name: app, env: [{name: ZONE, value: "${cluster.name}"}]}]}}}}}]`, soak, zone), "east", "west")
			}
			place("1s", "a")
			placedNamespace(env, helm, helm)
			user, last := env.Connect(gateway.Through(env.Up.Access)).In(helm), inCluster(env, "east", helm)
			run := func(patience time.Duration, args ...string) error {
				_, err := lab.Output(env.Lab.Command(env.Lab.Bin(helm), append(args, "--no-hooks", "--wait", "--timeout="+patience.String(),
					"--namespace="+helm, "--kubeconfig="+user.Kubeconfig)...))
				return err
			}
			release := func(patience time.Duration, values string) error {
				return run(patience, "upgrade", "--install", "shop", "testdata/shop", "--set=edition=first,"+values)
			}
			for _, zone := range []string{"a", "b"} {
				place("1s", zone)
				if zone == "b" { // Only an override changes, so two revisions have the original's template.
					last.Await(web, harness.Field(".spec.template.metadata.labels.zone", "b-east"))
				}
				if err := release(harness.Patience, "image="+lab.BusyboxImage); err != nil {
					t.Fatal(err)
				}
				last.Expect(web, harness.Condition("Available", "True"))
				user.AwaitOutput("east", "get", "pods", "-l", "zone="+zone+"-east", "-o", `jsonpath={.items[*].spec.containers[0].env[?(@.name=="ZONE")].value}`)
			}
			template := last.Get(web).Field(".spec.template")

			place("1h", "b")
			if release(15*time.Second, "image=lab.invalid/missing:1,deadline=2") == nil {
				t.Fatal("helm takes a bad release for a success")
			}
			user.AwaitWarning(web, "its rollout is halted at stage 1 of 2")
			user.AwaitRefusal("exceeded its progress deadline", "rollout", "status", web, "--watch=false")
			if err := run(harness.Patience, "rollback", "shop"); err != nil {
				t.Fatal(err)
			}
			env.Up.Await("placements/"+helm, harness.Field(".status.rollout", ""))

			t.Log("an undo goes by the canary's history, and writes no override into the original")
			user.Kubectl("set", "image", web, "app=lab.invalid/missing:2")
			env.Up.Await("placements/"+helm, harness.Contains(".status.rollout", "at stage 1 of 2"))
			user.AwaitOutput("lab.invalid/missing:2", "get", "replicasets", "-o", `jsonpath={.items[*].spec.template.spec.containers[?(@.image=="lab.invalid/missing:2")].image}`)
			user.Kubectl("rollout", "undo", web)
			user.Expect(web, harness.Field(".spec.template.spec.containers[0].image", lab.BusyboxImage),
				harness.Field(".spec.template.spec.containers[0].env[*].name", "EDITION"), harness.Field(".spec.template.metadata.labels.zone", ""))
			user.Kubectl("rollout", "status", web, "--timeout="+harness.Patience.String())
			last.Expect(web, harness.Field(".spec.template", template))
		})
	}
}

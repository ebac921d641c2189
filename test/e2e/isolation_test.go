package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This file shows that one fault costs no more than what depends on it.

func TestClaimThatNamesItselfHangsNothing(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments,persistentvolumeclaims")
	env.Up.Kubectl("annotate", "crd/persistentvolumeclaims.core", "kcp-syncer.dev/pod-spec-paths=spec.pod")
	env.Up.Kubectl("patch", "crd/persistentvolumeclaims.core", "--type=json", "--patch",
		`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-preserve-unknown-fields", "value": true}]`)
	agent.Stop()
	up := env.Place("shop")
	harness.Eventually(t, "a claim can have a PodSpec", func() error {
		if err := up.TryApply(strings.Replace(claimNamed("data"), "spec: {", `spec: {
  pod: {containers: [{name: app, image: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}, `, 1)); err != nil {
			return err
		}
		return harness.Contains(".spec.pod", "claimName")(up.Get("pvc/data"))
	})
	agent.Start()
	up.Await("pvc/data", harness.Contains(".metadata.finalizers", "kcp-syncer.dev/east"))
	roundTrip(env, "shop", "later")
	agent.Stop()
}

func TestResourceThatCannotBeListedHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"poddisruptionbudgets", "horizontalpodautoscalers"} {
		t.Run(resource, func(t *testing.T) {
			env := harness.New(t)
			var status atomic.Int32
			status.Store(http.StatusForbidden)
			env.LaunchAgent(mirrorParents+",poddisruptionbudgets", mirrorKinds, "--to-kubeconfig="+failLists(env, env.Down, resource, &status))
			env.Up.AwaitServed("deployments.apps", "statefulsets.apps", "replicasets.apps", "pods", "persistentvolumeclaims")
			f := foundFamily(env, "shop")
			env.Up.Await(eastTarget, harness.Condition("Ready", "False"), harness.Contains(`.status.conditions[?(@.type=="Ready")].message`, resource))
			f.up.Apply(configMapOf("spare", "x") + "\n---\n" + deploymentReading("reader", "spare"))
			f.down.Await("configmap/spare")
			f.up.Delete("deployment/reader")
			f.down.AwaitGone("configmap/spare")

			status.Store(0)
			env.Up.Await(eastTarget, harness.Condition("Ready", "True"))
		})
	}
}

// hold answers no request that matches, and counts them.
func hold(held *atomic.Int32, matches func(*http.Request) bool) func(http.ResponseWriter, *http.Request) bool {
	return func(_ http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body) // The request's end shows only after its body.
		held.Add(1)
		defer held.Add(-1)
		<-r.Context().Done()
		return true
	}
}

func TestEditWaitsBehindNoMirrorOrEvent(t *testing.T) {
	env := harness.New(t)
	var held, released atomic.Int32
	stall := hold(&held, func(r *http.Request) bool {
		return r.Method != http.MethodGet && (strings.Contains(r.URL.Path, "/pods/") || strings.HasSuffix(r.URL.Path, "/events"))
	})
	env.StartAgent("--resources=deployments", "--mirror=pods,events", "--workers=2", "--from-kubeconfig="+env.Intercept(env.Up, func(w http.ResponseWriter, r *http.Request) bool {
		stalled := stall(w, r)
		if stalled {
			released.Add(1)
		}
		return stalled
	}))
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1"))
	down := env.Mapped("shop")
	web := down.Await("deployment/web")
	for i := range 10 {
		down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-%d, ownerReferences: %s}, spec: {containers: [{name: app, image: a}]}}
---
{apiVersion: v1, kind: Event, metadata: {name: web-%[1]d}, reason: Scaled, message: "step %[1]d",
  involvedObject: {apiVersion: apps/v1, kind: Deployment, namespace: %[3]s, name: web, uid: %[4]q}}`, i, controlledBy(web), down.Namespace, web.GetUID()))
	}
	harness.Eventually(t, "as many writes are stalled as there are workers", func() error {
		if held.Load() < 2 {
			return errors.New("they are not")
		}
		return nil
	})
	up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	harness.Equal(t, "the number of stalled writes that had to end first", released.Load(), 0)
}

func TestNoEventBlamesTheUserForKCPsLag(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments", "--from-kubeconfig="+env.Intercept(env.Up, hold(new(atomic.Int32), func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/serviceaccounts") && r.URL.Query().Has("watch")
	})))
	up := env.Place("shop")
	up.Apply(accountNamed("clerk"))
	for _, account := range []string{"default", "clerk", "missing"} {
		up.Apply(deploymentWith(account, `{serviceAccountName: `+account+`, containers: [{name: app, image: a}]}`))
	}
	up.AwaitWarning("deployment/missing", "create it")
	env.Up.Await(eastTarget, harness.Field(".status.failures[*].name", "missing"))
	harness.Equal(t, "the objects with Events", up.Kubectl("get", "events", "-o", "jsonpath={.items[*].involvedObject.name}"), "missing")
}

func TestStalledRolloutsLeaveOtherWorkspacesTheirTurn(t *testing.T) {
	stalled := harness.New(t)
	other := stalled.WithNewWorkspace()
	folder := t.TempDir()
	serve := func(env *harness.Env) {
		if err := os.Symlink(env.Up.Kubeconfig, folder+"/"+env.Workspace.LogicalCluster); err != nil {
			t.Fatal(err)
		}
	}
	names := []string{"a", "b", "c", "d"}
	for _, env := range []*harness.Env{stalled, other} {
		agent := env.StartAgent("--resources=deployments")
		applyDeployments(env.Place("shop"), names...)
		for _, name := range names {
			env.Mapped("shop").Await("deployment/" + name)
			env.Mapped("shop").SetStatus("deployment/"+name, `{observedGeneration: 1}`)
		}
		agent.Stop()
	}
	rolled := func(env *harness.Env) int {
		return strings.Count(env.Mapped("shop").Kubectl("get", "deployments", "-o", `jsonpath={..env[?(@.name=="KUBERNETES_SERVICE_HOST")].value}`), "kcp.example")
	}
	serve(stalled)
	stalled.StartAgent("--resources=deployments", "--from-kubeconfig="+folder, "--workload-server=https://kcp.example")
	roundTrip(stalled, "shop", "later")
	harness.Equal(t, "the new Deployment and those that have rolled", rolled(stalled), 1+3)
	serve(other)
	roundTrip(other, "shop", "later")
	harness.Equal(t, "the same in the other workspace", rolled(other), 1+2)
}

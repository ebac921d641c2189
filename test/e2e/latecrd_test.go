package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestResourceStartsOnceTheClusterHasIt(t *testing.T) {
	const resource = "latecomers.late.example.com"
	env := harness.New(t)
	env.LaunchAgent("--resources=deployments," + resource)
	env.Up.Await("synctarget/"+env.Target, harness.ResourceReady(resource, "False"), harness.ResourceReady("deployments.apps", "True"))
	env.Up.AwaitServed("deployments")
	up := env.Place("shop")
	roundTrip(env, "shop", "web")

	env.Down.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ` + resource + `},
  spec: {group: late.example.com, scope: Namespaced, names: {plural: latecomers, kind: Latecomer},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	t.Cleanup(func() { env.Down.Delete("crd/" + resource) })
	env.Up.Await("synctarget/"+env.Target, harness.ResourceReady(resource, "True"))
	up.AwaitServed(resource)
	up.Apply(`{apiVersion: late.example.com/v1, kind: Latecomer, metadata: {name: one}, spec: {size: 3}}`)
	env.Mapped("shop").Await(resource+"/one", harness.Field(".spec.size", "3"))
}

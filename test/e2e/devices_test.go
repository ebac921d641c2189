package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const deviceTemplates = "resourceclaimtemplates.resource.k8s.io"

func deviceTemplate(name, adminAccess string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: %s},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, %s}}]}}}}`, name, adminAccess)
}

func deploymentWithDevice(name, source string) string {
	return deploymentWith(name, `{resourceClaims: [{name: gpu, `+source+`}], containers: [{name: app, image: a, resources: {claims: [{name: gpu}]}}]}`)
}

func TestResourceClaimTemplateFollowsItsWorkload(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.install("--resources=deployments,"+deviceTemplates, "--mirror=", "--serve-only=", "--show=")
	agent := r.start()
	up := r.Place("shop")
	up.Apply(deviceTemplate("gpu", "") + "\n---\n" + deviceTemplate("unnamed", ""))
	up.Apply(deploymentWithDevice("train", "resourceClaimTemplateName: gpu"))
	down := r.Mapped("shop")
	down.Await("deployment/train")
	down.Await("resourceclaimtemplate/gpu", harness.Field(".spec.spec.devices.requests[0].exactly.deviceClassName", "gpu.example.com"))
	up.Expect("resourceclaimtemplate/gpu", harness.Field(".metadata.finalizers", ""))

	up.Delete("resourceclaimtemplate/gpu")
	down.AwaitGone("resourceclaimtemplate/gpu")
	up.Apply(deviceTemplate("gpu", ""))
	down.Await("resourceclaimtemplate/gpu")

	up.Delete("deployment/train")
	down.AwaitGone("resourceclaimtemplate/gpu")
	down.ExpectAbsent("resourceclaimtemplate/unnamed")
	expectNoRefusal(t, agent)
}

func TestWorkspaceGetsNoAdminAccessToDevices(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,resourceclaims," + deviceTemplates)
	up := env.Place("shop")
	down := env.Mapped("shop")
	// With this label the cluster itself would allow it.
	down.Patch("namespace/"+down.Namespace, `metadata: {labels: {resource.kubernetes.io/admin-access: "true"}}`)
	claim := func(name, adminAccess string) string {
		return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, adminAccess: %s}}]}}}`, name, adminAccess)
	}
	up.Apply(deviceTemplate("spy", "adminAccess: true") + "\n---\n" + deploymentWithDevice("spy", "resourceClaimTemplateName: spy"))
	up.Apply(claim("spy", "true") + "\n---\n" + claim("shared", "false"))

	down.Await("resourceclaim/shared")
	for _, ref := range []string{"resourceclaimtemplate/spy", "deployment/spy", "resourceclaim/spy"} {
		up.AwaitWarning(ref, "adminAccess is not allowed")
		down.ExpectAbsent(ref)
	}
}

func TestClusterWithoutDeviceAPIsCostsNothing(t *testing.T) {
	env := harness.New(t).WithNewCluster("--runtime-config=resource.k8s.io/v1=false")
	env.StartAgent("--resources=deployments," + deviceTemplates)
	env.Up.Expect(eastTarget, harness.Field(".status.resources[*].name", "deployments.apps"), harness.Condition("Permitted", ""))
	env.Place("shop").Apply(deploymentWithDevice("train", "resourceClaimTemplateName: gpu"))
	env.Mapped("shop").Await("deployment/train")
}

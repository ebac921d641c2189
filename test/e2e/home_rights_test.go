package e2e

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestHomeIsClosedToAgentsAndTenants(t *testing.T) {
	e := newEstate(t, harness.New(t))
	e.onboard()
	east := e.enrol("east", fewResources, "--export=")
	e.enrol("west", fewResources, "--export=")
	shop := e.teams.WithChild("shop", universal)
	secret := "secret/workspace-" + shop.Workspace.LogicalCluster
	e.Up.In("kcp-syncer-cluster-west").Await(secret)

	agent := e.Connect(east.credential())
	token := agent.In(homeOfEast).Await(secret).SecretData("token")
	for _, command := range []string{
		"get " + secret + " -n kcp-syncer-cluster-west", "get secrets -A", "create configmap agent -n kcp-syncer-cluster-west",
		"delete " + secret, "create secret generic workspace-root", "create serviceaccount other",
		"create rolebinding more --clusterrole=admin --user=me", "create clusterrolebinding more --clusterrole=cluster-admin --user=me",
		`patch synctarget/east --type=merge -p {"spec":{"workspaces":{"rights":{"kinds":["roles.rbac.authorization.k8s.io"]}}}}`,
		`patch synctarget/east --subresource=status --type=merge -p {"status":{"failing":1}}`,
		"delete synctarget/east", "get synctarget/west", "delete placements/default", "delete lease/kcp-syncer-onboard -n kcp-syncer-onboard",
	} {
		_, err := agent.In(homeOfEast).TryKubectl(strings.Fields(command)...)
		harness.Refused(t, "the agent's "+command, err, "forbidden")
	}

	t.Log("neither a tenant's administrator nor the agent's account in its workspace gets in")
	for _, token := range []string{administrator(shop.Up, "tenant"), token} {
		e.Connect(lab.Access{URL: shop.Up.URL, CA: shop.Up.CA, Token: token}).Await("ns/default")
		outsider := typedClient(t, lab.Access{URL: e.Up.URL, CA: e.Up.CA, Token: token})
		_, read := outsider.CoreV1().Secrets(homeOfEast).List(t.Context(), metav1.ListOptions{})
		write := outsider.RESTClient().Patch(types.MergePatchType).AbsPath("/apis/kcp-syncer.dev/v1alpha1/synctargets/east").
			Body([]byte(`{"spec": {"paused": true}}`)).Do(t.Context()).Error()
		for _, err := range []error{read, write} {
			if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
				t.Errorf("the home's answer is %v, want 401 or 403", err)
			}
		}
	}

	t.Log("no agent that reads all of a workspace's Secrets is let into a home")
	harness.Includes(t, "the answer in the home", newRegistration(t, e.WithTarget("north")).run().Stderr, "is the home of east")
	harness.Includes(t, "the answer in a served workspace", newRegistration(t, shop.WithTarget("north")).run("--under", e.teams.Workspace.Path).Stderr, "cannot be a home")
	harness.Includes(t, "the answer for a home among tenants", newRegistration(t, e.WithTarget("north")).run("--under=root").Stderr, "lies below root")
}

func TestChangedSettingTakesOneUpgradeInTheHome(t *testing.T) {
	const group, parts = "home.example.com", "parts.home.example.com"
	e := newEstate(t, harness.New(t))
	withField := func(name string) string {
		return strings.Replace(partsCRD(group, "v1", name), "kcp-syncer.dev/pod-spec-paths", "field", 1)
	}
	e.Down.Apply(withField("older"))
	e.Down.AwaitServed(parts)
	e.onboard()
	east := e.enrol("east", "--resources=deployments")
	e.enrol("a-mistake", "--resources=deployments") // Its export holds up no workspace.
	e.set("a-mistake", `unschedulable: true, workspaces: {export: "root:nonesuch:kinds"}`)
	agent := east.launch()
	shop := deployIn(e.teams, "shop")
	down := copiesOf(shop, "east")
	expectUntouched := awaitCopies(down, "deployment/web")

	upgraded := east.onInstalled("--upgrade", "--resources=deployments,"+parts)
	harness.Includes(t, "the changes", upgraded.Stderr, "onboard will change the rights of east", "+ "+parts)
	harness.Equal(t, "whether a credential is printed", strings.Contains(upgraded.Stdout, "kind: Secret"), false)
	east.apply(upgraded)
	shop.Up.Await("clusterrole/kcp-syncer-east", harness.Contains(".rules", group))
	agent.Stop()
	east.launch()
	shop.Up.AwaitServed(parts)

	t.Log("the export follows the cluster's CRD")
	e.Down.Apply(withField("newer"))
	harness.Eventually(t, "the workspace takes the new field", func() error {
		return shop.Up.TryApply(`{apiVersion: ` + group + `/v1, kind: Part, metadata: {name: one}, spec: {newer: b}}`)
	})
	down.Await(parts+"/one", harness.Field(".spec.newer", "b"))
	harness.Equal(t, "the tenant's CRDs", shop.Up.Kubectl("get", "crds", "-o", "name"), "")
	expectUntouched()
}

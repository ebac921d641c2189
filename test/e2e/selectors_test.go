package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestSelectorsStayInTheirWorkspace(t *testing.T) {
	env := harness.New(t)
	for _, workspace := range []*harness.Env{env, env.WithNewWorkspace()} {
		workspace.StartAgent("--resources=deployments,networkpolicies")
		for namespace, team := range map[string]string{"shop": "sales", "till": "sales", "depot": "stock"} {
			workspace.Place(namespace).Apply(deployment("web", "web:1"))
			workspace.Up.Kubectl("label", "namespace", namespace, "example.com/team="+team)
			workspace.Mapped(namespace)
		}
	}
	up, down := env.Up.In("shop"), env.Mapped("shop")

	const term = podTemplate + ".affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	for i, test := range []struct{ selector, want string }{
		{`{}`, "depot shop till"},
		{`{matchLabels: {example.com/team: sales}}`, "shop till"},
		{`{matchLabels: {kubernetes.io/metadata.name: depot}}`, "depot"},
		{`{matchLabels: {kubernetes.io/metadata.name: kube-system}}`, ""},
		{`{matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}]}`, "depot till"},
		{`{matchExpressions: [{key: example.com/team, operator: NotIn, values: [sales]}]}`, "depot"},
	} {
		name := fmt.Sprint("selector-", i)
		up.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s},
  spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: %[2]s}]}], egress: [{to: [{namespaceSelector: %[2]s}]}]}}`, name, test.selector))
		up.Apply(deploymentWith(name, fmt.Sprintf(`{containers: [{name: app, image: a}], affinity: {podAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaceSelector: %s}, {topologyKey: zone, namespaces: [till]}]}}}`, test.selector)))

		policy := down.Await("networkpolicy/" + name)
		workload := down.Await("deployment/"+name, harness.Field(term+"[1].namespaces[*]", env.Mapped("till").Namespace))
		awaitSelected(t, env, policy.Field(".spec.ingress[0].from[0].namespaceSelector"), test.want)
		awaitSelected(t, env, policy.Field(".spec.egress[0].to[0].namespaceSelector"), test.want)
		awaitSelected(t, env, workload.Field(term+"[0].namespaceSelector"), test.want)
	}

	env.Up.Kubectl("label", "namespace", "till", "example.com/team-")
	awaitSelected(t, env, down.Get("networkpolicy/selector-1").Field(".spec.ingress[0].from[0].namespaceSelector"), "shop")
}

// awaitSelected waits until a selector, in JSON, matches just those namespaces of the cluster that stand for the
// wanted ones of the workspace.
func awaitSelected(t *testing.T, env *harness.Env, selectorJSON, want string) {
	t.Helper()
	var selector metav1.LabelSelector
	if err := json.Unmarshal([]byte(selectorJSON), &selector); err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for name := range strings.FieldsSeq(want) {
		wanted = append(wanted, env.Mapped(name).Namespace)
	}
	harness.Eventually(t, selectorJSON+" selects "+want, func() error {
		var got []string
		for _, namespace := range env.Down.List("namespaces", metav1.FormatLabelSelector(&selector)) {
			got = append(got, namespace.GetName())
		}
		if !slices.Equal(got, wanted) {
			return fmt.Errorf("it selects %q", got)
		}
		return nil
	})
}

package pods

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var deployments, _ = kinds.For(schema.ParseGroupResource("deployments.apps"), nil)

// deployment returns a copy whose stamp has that digest of its template.
func deployment(t *testing.T, source string, replicas int, podSpec string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	text := fmt.Sprintf(`{metadata: {annotations: {kcp-syncer.dev/applied: 1.home.%s.i.r}}, spec: {replicas: %d, template: {spec: {containers: [{name: a}], %s}}}}`,
		source, replicas, podSpec)
	if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func expect(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestCheck(t *testing.T) {
	pool := map[string]string{"pool": "a"}
	for name, tc := range map[string]struct {
		policy     Policy
		spec, want string
	}{
		"local volumes":            {spec: `volumes: [{name: a}, {name: b, emptyDir: {}, nfs: null}, {name: c, persistentVolumeClaim: {}}, {name: d, ephemeral: {}}]`},
		"nfs":                      {spec: `volumes: [{name: data, nfs: {}}]`, want: "spec.template.spec: the volume data is of type nfs"},
		"a type of the future":     {spec: `volumes: [{name: data, teleport: {}}]`, want: "of type teleport"},
		"a second source":          {spec: `volumes: [{name: data, emptyDir: {}, iscsi: {}}]`, want: "of type iscsi"},
		"nfs by way of csi":        {spec: `volumes: [{name: data, csi: {driver: nfs.csi.k8s.io}}]`, want: "csi with the driver nfs.csi.k8s.io"},
		"secrets by way of csi":    {spec: `volumes: [{name: data, csi: {driver: secrets-store.csi.k8s.io}}]`},
		"privileged":               {policy: Policy{Privileged: true}, spec: `volumes: [{name: data, nfs: {}}]`},
		"an ordinary class":        {spec: `priorityClassName: gold`},
		"a system class":           {spec: `priorityClassName: system-node-critical`, want: "priorityClassName is system-node-critical"},
		"even when privileged":     {policy: Policy{Privileged: true}, spec: `priorityClassName: system-node-critical`, want: "may not use"},
		"a pattern":                {policy: Policy{PriorityClasses: []string{"batch-*"}}, spec: `priorityClassName: batch-low`},
		"outside the list":         {policy: Policy{PriorityClasses: []string{"batch-*"}}, spec: `priorityClassName: gold`, want: "may not use"},
		"an empty list":            {policy: Policy{PriorityClasses: []string{}}, spec: `priorityClassName: gold`, want: "may not use"},
		"a star is no system":      {policy: Policy{PriorityClasses: []string{"*", "sys*"}}, spec: `priorityClassName: system-node-critical`, want: "may not use"},
		"a system class by choice": {policy: Policy{PriorityClasses: []string{"system-*"}}, spec: `priorityClassName: system-node-critical`},
		"no class, and no default": {policy: Policy{PriorityClasses: []string{}}},
		"a default in the list":    {policy: Policy{PriorityClasses: []string{"low"}, DefaultClass: "low"}},
		"a default outside it":     {policy: Policy{PriorityClasses: []string{"low"}, DefaultClass: "gold"}, want: "the cluster's default class gold"},
		"the same node label":      {policy: Policy{NodeSelector: pool}, spec: `nodeSelector: {pool: a, disk: ssd}`},
		"another node label":       {policy: Policy{NodeSelector: pool}, spec: `nodeSelector: {pool: ""}`, want: "on nodes with pool=a"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, tc.policy.Check(deployments, deployment(t, "s", 1, tc.spec)), tc.want) })
	}
}

func TestEditsOfAWorkloadThatIsOlderThanTheRule(t *testing.T) {
	const nfs = `volumes: [{name: data, nfs: {}}]`
	for name, tc := range map[string]struct {
		source     string
		replicas   int
		spec, want string
	}{
		"the same template":     {"old", 2, nfs, ""},
		"fewer Pods":            {"old", 0, nfs, ""},
		"more Pods":             {"old", 3, nfs, "of type nfs"},
		"a new template":        {"new", 2, nfs, "of type nfs"},
		"a mended template":     {"new", 3, "", ""},
		"one more of its own":   {"old", 2, nfs + ", nodeSelector: {pool: b}", "pool=b"},
		"one in place of other": {"old", 2, "priorityClassName: system-node-critical", "may not use"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := Policy{NodeSelector: map[string]string{"pool": "a"}}
			expect(t, policy.CheckEdit(deployments, deployment(t, tc.source, tc.replicas, tc.spec), deployment(t, "old", 2, nfs)), tc.want)
		})
	}
}

func TestOnlyWhatIsNotRolledIsToldOfANewNodeSelector(t *testing.T) {
	policy, once := Policy{NodeSelector: map[string]string{"pool": "a"}}, deployments
	once.RunOnce = true
	expect(t, policy.CheckSelected(deployments, deployment(t, "s", 1, "")), "")
	expect(t, policy.CheckSelected(deployments, deployment(t, "s", 1, "nodeName: one")), "pool=a")
	expect(t, policy.CheckSelected(once, deployment(t, "s", 1, "")), "pool=a")
	expect(t, policy.CheckSelected(once, deployment(t, "s", 1, "nodeSelector: {pool: a}")), "")
}

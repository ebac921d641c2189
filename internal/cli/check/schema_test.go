package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

func TestUncoveredPodSpecs(t *testing.T) {
	const (
		containers = `containers: {items: {properties: {name: {}, image: {}, env: {}, volumeMounts: {}}}}`
		podFields  = containers + `, volumes: {}, automountServiceAccountToken: {}`
		pod        = `{properties: {` + podFields + `}}`
		open       = `x-kubernetes-preserve-unknown-fields: true`
	)
	object := func(fields string) string { return `{properties: {` + fields + `}}` }
	spec := func(fields string) string { return object("spec: " + object(fields)) }

	for _, c := range []struct{ name, schema, paths, want string }{
		{"a template", spec("template: " + object("spec: "+pod)), "", "spec.template.spec"},
		{"a list", spec("tasks: {items: " + pod + "}"), "", "spec.tasks[*]"},
		{"a map of lists", spec("roles: {additionalProperties: {items: " + pod + "}}"), "", "spec.roles[*][*]"},
		{"a name that needs quotes", spec("my-pod: " + pod), "", "spec['my-pod']"},
		{"an open schema", spec("pod: {" + open + ", properties: {containers: {items: {" + open + "}}}}"), "", "spec.pod"},
		{"a PodSpec with a field added", spec(podFields + ", timeoutSeconds: {}"), "", "spec"},
		{"one of two is covered", spec("head: " + pod + ", worker: " + pod), "$.spec.head", "spec.worker"},
		{"a wildcard covers names", spec("head: " + pod + ", my-pod: " + pod), "spec.*", ""},
		{"a wildcard covers one step", spec("a: " + object("b: "+pod)), "spec.*", "spec.a.b"},
		{"an index does not cover a list", spec("tasks: {items: " + pod + "}"), "spec.tasks[0]", "spec.tasks[*]"},
		{"a key does not cover a map", spec("roles: {additionalProperties: " + pod + "}"), "spec.roles.main", "spec.roles[*]"},
		{"status", object("status: " + object("pod: "+pod)), "", ""},
		{"names of containers", spec("containers: {items: {type: string}}, volumes: {}, automountServiceAccountToken: {}"), "", ""},
		{"an overlay", spec("sidecars: " + object(containers+", volumes: {}")), "", ""},
		{"an operator's own spec", spec(podFields + ", replicas: {}, retention: {}, version: {}"), "", ""},
		{"no schema to go by", "{" + open + "}", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var schema props
			if err := yaml.UnmarshalStrict([]byte(c.schema), &schema); err != nil {
				t.Fatal(err)
			}
			paths, err := podspec.ParsePaths(c.paths)
			if err != nil {
				t.Fatal(err)
			}
			found := uncovered(&schema, paths)
			if got := fmt.Sprint(found); got != fmt.Sprint(strings.Fields(c.want)) {
				t.Errorf("got %s, want [%s]", got, c.want)
			}
			if left := uncovered(&schema, slices.Concat(paths, found)); len(left) > 0 {
				t.Errorf("with the proposed paths, %s is still uncovered", left)
			}
		})
	}
}

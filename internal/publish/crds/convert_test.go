package crds

import (
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var deployments = catalog.API{
	GroupVersionResource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
	Kind:                 "Deployment",
	Namespaced:           true,
	Singular:             "deployment",
	ShortNames:           []string{"deploy"},
	Categories:           []string{"all"},
	Status:               true,
	Scale:                true,
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func format(t *testing.T, value any) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	check(t, err)
	return string(text)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func deploymentsChange(t *testing.T, guarded bool) Change {
	t.Helper()
	def, err := Builtin(deployments, parse[Document](t, readFile(t, "testdata/openapi.yaml")))
	check(t, err)
	def.Guarded = guarded
	return Change{Definition: def}
}

func apply(t *testing.T, c Change, current *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	next, err := c.ApplyTo(current)
	check(t, err)
	return next
}

func TestBuiltinCRD(t *testing.T) {
	for golden, guarded := range map[string]bool{"testdata/merging.golden.yaml": false, "testdata/guarded.golden.yaml": true} {
		t.Run(golden, func(t *testing.T) {
			crd := apply(t, deploymentsChange(t, guarded), nil)
			got := format(t, crd.Spec)
			if *update {
				check(t, os.WriteFile(golden, []byte(got), 0o644))
			}
			if diff := cmp.Diff(readFile(t, golden), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			if apply(t, deploymentsChange(t, guarded), crd) != nil {
				t.Error("publishing it again would write")
			}
		})
	}
}

func TestReshaping(t *testing.T) {
	guarded := apply(t, deploymentsChange(t, true), apply(t, deploymentsChange(t, false), nil))
	if diff := cmp.Diff(readFile(t, "testdata/guarded.golden.yaml"), format(t, guarded.Spec)); diff != "" {
		t.Errorf("once a CRD that had its lists is guarded, -want +got:\n%s", diff)
	}

	restored := apply(t, deploymentsChange(t, false), guarded)
	containers := fieldAt(restored.Spec.Versions[0].Schema.OpenAPIV3Schema, ".spec.template.spec.containers")
	if len(containers.XListMapKeys) == 0 {
		t.Fatal("without the guard, containers have no key")
	}
	if !keepsUnknown(*containers.Items.Schema) {
		t.Error("fields that another cluster's users stored in a container would be pruned")
	}
	if apply(t, deploymentsChange(t, false), restored) != nil {
		t.Error("publishing it again would write")
	}
}

func TestQuantityPattern(t *testing.T) {
	pattern := regexp.MustCompile(quantityPattern)
	for text, want := range map[string]bool{
		"1": true, "0.5": true, ".5": true, "500m": true, "1Gi": true, "12e6": true, "-1k": true,
		"": false, "1GB": false, "1 Gi": false, "Mi": false,
	} {
		if got := pattern.MatchString(text); got != want {
			t.Errorf("%q: accepted is %t", text, got)
		}
	}
}

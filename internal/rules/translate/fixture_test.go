package translate

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// fataler is what the tests of package testing and of rapid have in common.
type fataler interface{ Fatal(...any) }

func translatorFor(host string) *Translator {
	return &Translator{
		Mapper: origin.Mapper{Origin: "1a2b3c4d"}, Target: "east", DefaultOrigin: "1a2b3c4d",
		Env:             []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: host}},
		ClusterAccounts: map[string]string{"shop/cloud": "mapped"},
	}
}

var translator = translatorFor("kcp.example")

func accounts(name string) *corev1.ServiceAccount {
	if name == "builder" {
		return &corev1.ServiceAccount{ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}}}
	}
	return &corev1.ServiceAccount{}
}

func parse(t fataler, text string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func sample(t fataler, name string) *unstructured.Unstructured {
	text, err := os.ReadFile("testdata/" + name + ".in.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func kindOf(t fataler, obj *unstructured.Unstructured) kinds.Kind {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
	kind, err := kinds.For(resource.GroupResource(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return kind
}

func (tr *Translator) mustDown(t fataler, original *unstructured.Unstructured) *Copy {
	c, err := tr.Down(kindOf(t, original), original, accounts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func BenchmarkDown(b *testing.B) {
	original := sample(b, "deployment")
	kind := kindOf(b, original)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := translator.Down(kind, original, accounts); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStatus(b *testing.B) {
	original := sample(b, "deployment")
	copied := translator.mustDown(b, original).Object
	copied.Object["status"] = parse(b, `{observedGeneration: 1, replicas: 3, conditions: [
		{type: Available, status: "True", observedGeneration: 1}, {type: Progressing, status: "True"}]}`).Object
	b.ReportAllocs()
	for b.Loop() {
		Status(original, copied, false)
	}
}

package translate

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// These are defaults: -rapid.seed and -rapid.checks still explore further.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// podSpecParts are the ways to ask for a credential, and some fields that have nothing to do with one.
var podSpecParts = []string{
	"serviceAccountName: builder", "serviceAccountName: cloud", "serviceAccount: legacy",
	"automountServiceAccountToken: true", "automountServiceAccountToken: false", "automountServiceAccountToken: null",
	"volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]",
	"volumes: [{name: v, projected: {sources: [{secret: {name: s}}, {serviceAccountToken: {path: t, audience: a}}]}}]",
	"volumes: [{name: v, configMap: {name: kube-root-ca.crt}}]",
	"initContainers: [{name: i, env: [{name: A, value: a}, {name: A, value: b}]}]",
	"containers: [{name: a, volumeMounts: [{name: v, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}, {name: b}]",
	"affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [a], namespaceSelector: {}}]}}",
	"futureField: [1.5, null, {serviceAccountName: unrelated}]",
}

func anyJSON(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny()}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		keys := rapid.SampledFrom([]string{"spec", "template", "containers", "namespace", "serviceAccountName", "status"})
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(keys, inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func podSpecs(t *rapid.T, obj *unstructured.Unstructured) []podspec.Match {
	matches, err := podspec.Find(obj.Object, kindOf(t, obj).PodSpecs)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

// forAnyOriginal checks a property on the samples, with their PodSpecs varied and unknown fields added.
func forAnyOriginal(t *testing.T, property func(*rapid.T, *unstructured.Unstructured)) {
	names, unknown := rapid.SampledFrom(sampleNames(t)), anyJSON(3)
	rapid.Check(t, func(t *rapid.T) {
		original := sample(t, names.Draw(t, "sample"))
		for _, match := range podSpecs(t, original) {
			for _, part := range rapid.SliceOfN(rapid.SampledFrom(podSpecParts), 0, 5).Draw(t, "parts") {
				maps.Copy(match.Spec, parse(t, part).Object)
			}
		}
		identity := rapid.SampledFrom([]string{identityUpstream, identityKubeconfig, identityNone}).Draw(t, "identity")
		_ = unstructured.SetNestedField(original.Object, identity, "metadata", "annotations", api.AnnotationIdentity)
		for _, path := range []field.Path{"unknown", "spec.unknown"} {
			path.Visit(original.Object, func(parent map[string]any, key string) { parent[key] = unknown.Draw(t, string(path)) })
		}
		property(t, original)
	})
}

func TestDownIsDeterministicAndLeavesItsInputAlone(t *testing.T) {
	forAnyOriginal(t, func(t *rapid.T, original *unstructured.Unstructured) {
		before := original.DeepCopy()
		first, second := translator.mustDown(t, original), translator.mustDown(t, original)
		diff := cmp.Diff(first.Object, second.Object) + cmp.Diff(first.Needs, second.Needs) + cmp.Diff(first.Tokens, second.Tokens)
		if diff += cmp.Diff(before, original); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestDownChangesOnlyWhatTheKindNames(t *testing.T) {
	forAnyOriginal(t, func(t *rapid.T, original *unstructured.Unstructured) {
		kind, copied := kindOf(t, original), translator.mustDown(t, original).Object
		for _, obj := range []*unstructured.Unstructured{original, copied} {
			for _, match := range podSpecs(t, obj) {
				clear(match.Spec)
				if kind.SelectorLabels != nil {
					for _, label := range kind.SelectorLabels(obj.Object) {
						unstructured.RemoveNestedField(match.Metadata, "labels", label)
					}
				}
			}
			for _, path := range append(namedFields(kind), kind.Egress) {
				path.Remove(obj.Object)
			}
		}
		if diff := cmp.Diff(original, copied); diff != "" {
			t.Fatal(diff)
		}
	})
}

func namedFields(kind kinds.Kind) []field.Path {
	paths := slices.Concat([]field.Path{"metadata", "status"}, kind.NamespaceNames, kind.NamespaceSelectors)
	for _, owned := range kind.Owned {
		paths = append(paths, owned.Path)
	}
	for _, dropped := range kind.Dropped {
		paths = append(paths, dropped.Path)
	}
	return paths
}

func TestNoPodSpecKeepsACredentialOfTheCluster(t *testing.T) {
	forAnyOriginal(t, func(t *rapid.T, original *unstructured.Unstructured) {
		matches := podSpecs(t, translator.mustDown(t, original).Object)
		if want := len(podSpecs(t, original)); len(matches) != want {
			t.Fatalf("the copy has %d PodSpecs, want %d", len(matches), want)
		}
		for _, match := range matches {
			account := match.Spec["serviceAccountName"]
			if match.Spec["automountServiceAccountToken"] != false || match.Spec["serviceAccount"] != nil ||
				account != nil && account != "mapped" ||
				field.Path("volumes[*].projected.sources[*].serviceAccountToken").Get(match.Spec) != nil {
				t.Fatalf("%s: %v", match.Location, match.Spec)
			}
		}
	})
}

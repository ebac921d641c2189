package podspec_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// TestMain makes the properties repeatable. The command line can still ask for other seeds.
func TestMain(m *testing.M) {
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.checks", "1000"))
	check(flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

func goldenSpecs(t *testing.T) *rapid.Generator[map[string]any] {
	inputs, _ := filepath.Glob("testdata/*.in.yaml")
	var specs []map[string]any
	for _, input := range inputs {
		specs = append(specs, decode(t, readFile(t, input))["spec"].(map[string]any))
	}
	return rapid.Map(rapid.SampledFrom(specs), runtime.DeepCopyJSON)
}

// objectsIn returns all objects at or below value, in a fixed order.
func objectsIn(value any) []map[string]any {
	var objects []map[string]any
	switch value := value.(type) {
	case map[string]any:
		objects = append(objects, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			objects = append(objects, objectsIn(value[key])...)
		}
	case []any:
		for _, item := range value {
			objects = append(objects, objectsIn(item)...)
		}
	}
	return objects
}

func TestDamagedSpecsAreRefusedOrSafe(t *testing.T) {
	specs := goldenSpecs(t)
	junk := rapid.SampledFrom([]any{nil, "", "text", true, int64(1), 0.5, []any{}, []any{nil}, map[string]any{}})
	credential := regexp.MustCompile(`"(serviceAccount|serviceAccountName|serviceAccountToken)":[^n]|kube-root-ca`)
	rapid.Check(t, func(t *rapid.T) {
		spec := specs.Draw(t, "spec")
		for range rapid.IntRange(0, 3).Draw(t, "damage") {
			if o := rapid.SampledFrom(objectsIn(spec)).Draw(t, "object"); len(o) > 0 {
				key := rapid.SampledFrom(slices.Sorted(maps.Keys(o))).Draw(t, "key")
				o[key] = runtime.DeepCopyJSONValue(junk.Draw(t, "junk"))
			}
		}
		twin := runtime.DeepCopyJSON(spec)
		podspec.References(spec)
		podspec.Audiences(spec)

		err, twinErr := podspec.Rewrite(spec, injection()), podspec.Rewrite(twin, injection())
		if !cmp.Equal(spec, twin) || (err == nil) != (twinErr == nil) || err != nil && err.Error() != twinErr.Error() {
			t.Fatalf("two runs differ: %v, %v\n%s", err, twinErr, cmp.Diff(spec, twin))
		}
		text, _ := json.Marshal(spec)
		if err == nil && (credential.Match(text) || spec["automountServiceAccountToken"] != false) {
			t.Fatalf("a credential of the cluster is left in %s", text)
		}
	})
}

func TestUnknownFieldsSurvive(t *testing.T) {
	specs := goldenSpecs(t)
	rapid.Check(t, func(t *rapid.T) {
		spec := specs.Draw(t, "spec")
		holders := slices.DeleteFunc(objectsIn(spec), func(o map[string]any) bool {
			// The spec, containers, volumes, mounts and files always stay. Repeats and their sources may not.
			return o["containers"] == nil && o["image"] == nil && o["mountPath"] == nil && o["path"] == nil &&
				o["projected"] == nil && o["downwardAPI"] == nil
		})
		rapid.SampledFrom(holders).Draw(t, "holder")["future"] = "kept"
		if err := podspec.Rewrite(spec, injection()); err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(objectsIn(spec), func(o map[string]any) bool { return o["future"] == "kept" }) {
			t.Fatalf("the field is gone from %v", spec)
		}
	})
}

// kubeletEnv models how the kubelet computes a container's variables, on top of one from envFrom.
func kubeletEnv(variables []any) map[string]string {
	env := map[string]string{"B": "from envFrom"}
	for _, v := range variables {
		variable := v.(map[string]any)
		value, _ := variable["value"].(string)
		value = expansion.ReplaceAllStringFunc(value, func(match string) string {
			if match == "$$" {
				return "$"
			}
			if known, ok := env[match[2:len(match)-1]]; ok {
				return known
			}
			return match
		})
		if source, ok := variable["valueFrom"]; ok {
			text, _ := json.Marshal(source)
			value = "$(A)$$" + string(text)
		}
		env[variable["name"].(string)] = value
	}
	return env
}

var expansion = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

func TestFoldingKeepsTheKubeletsResult(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$(A)", "$(B)", "$(C)", "$(D)", "$", "$$", "$(", "(", ")", "A", "x"})
	variable := rapid.Custom(func(t *rapid.T) any {
		name := rapid.SampledFrom([]string{"A", "B", "C"}).Draw(t, "name")
		if key := rapid.Int64Range(0, 5).Draw(t, "key"); key > 3 {
			return map[string]any{"name": name, "valueFrom": map[string]any{"future": key}}
		}
		return map[string]any{"name": name, "value": strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "value"), "")}
	})
	rapid.Check(t, func(t *rapid.T) {
		container := map[string]any{"env": rapid.SliceOfN(variable, 2, 8).Draw(t, "env")}
		want := kubeletEnv(container["env"].([]any))
		if err := podspec.Rewrite(map[string]any{"containers": []any{container}}, podspec.Injection{}); err != nil {
			t.Fatal(err)
		}
		folded, names := container["env"].([]any), map[any]bool{}
		for _, v := range folded {
			names[v.(map[string]any)["name"]] = true
		}
		got := kubeletEnv(folded)
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "KCP_SYNCER_") })
		if diff := cmp.Diff(want, got); diff != "" || len(names) < len(folded) {
			t.Fatalf("folded to %v\n%s", folded, diff)
		}
	})
}

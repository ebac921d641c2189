package podspec_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// A golden file is never rewritten, since another result would roll users' Pods. New behaviour goes behind a new
// field of Injection, which a new injection version of the agent sets.
var update = flag.Bool("update", false, "write the golden files that are missing")

func injection() podspec.Injection {
	return podspec.Injection{
		Namespace:          "shop",
		TokenSecret:        func(audience string) string { return "kcp-syncer-token-" + cmp.Or(audience, "api") },
		CAConfigMap:        "kcp-syncer-ca",
		NamespaceConfigMap: "kcp-syncer-namespace",
		Env:                []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: "kcp.example"}},
		Mount:              true,
	}
}

// TestGolden rewrites the spec in each testdata/NAME.in.yaml, with the Injection as changed there.
func TestGolden(t *testing.T) {
	inputs, _ := filepath.Glob("testdata/*.in.yaml")
	if len(inputs) == 0 {
		t.Fatal("no golden files")
	}
	for _, input := range inputs {
		t.Run(filepath.Base(input), func(t *testing.T) {
			text := readFile(t, input)
			file := struct {
				Injection podspec.Injection
				Spec      any
			}{Injection: injection()}
			if err := yaml.UnmarshalStrict([]byte(text), &file); err != nil {
				t.Fatal(err)
			}
			spec := decode(t, text)["spec"].(map[string]any)
			if err := podspec.Rewrite(spec, file.Injection); err != nil {
				t.Fatal(err)
			}
			compareGolden(t, strings.TrimSuffix(input, ".in.yaml")+".out.yaml", map[string]any{"spec": spec})
		})
	}
}

func compareGolden(t *testing.T, path string, got map[string]any) {
	t.Helper()
	if _, err := os.Stat(path); *update && os.IsNotExist(err) {
		data, err := yaml.Marshal(got)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// Comparing values, not text, also proves that the result has only JSON's types.
	if diff := gocmp.Diff(decode(t, readFile(t, path)), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAutomount(t *testing.T) {
	tests := []struct {
		pod         any
		account     *bool
		mount, want bool
	}{
		{nil, nil, true, true},
		{nil, new(true), true, true},
		{nil, new(false), true, false},
		{true, new(false), true, true},
		{false, new(true), true, false},
		{true, new(true), false, false},
	}
	for i, tt := range tests {
		spec := map[string]any{"automountServiceAccountToken": tt.pod, "containers": []any{map[string]any{}}}
		in := injection()
		in.AccountAutomount, in.Mount = tt.account, tt.mount
		if err := podspec.Rewrite(spec, in); err != nil || (spec["volumes"] != nil) != tt.want {
			t.Errorf("case %d: got %v, %v, want a mount: %t", i, spec, err, tt.want)
		}
	}
}

func TestRewriteRefuses(t *testing.T) {
	env := func(variables string) string { return "containers: [{env: [" + variables + "]}]" }
	source := func(source string) string { return "volumes: [{projected: {sources: [" + source + "]}}]" }
	const optional = "{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}"
	tests := []struct{ spec, want string }{
		{`null`, "is null"},
		{`containers: [null]`, "containers[0] is null, and must be an object"},
		{`initContainers: {}`, "initContainers is an object, and must be a list"},
		{`automountServiceAccountToken: "false"`, "automountServiceAccountToken is a string, and must be a boolean"},
		{`serviceAccountName: 1`, "serviceAccountName is a number"},
		{`ServiceAccountName: admin`, "ServiceAccountName is misspelt"},
		{`volumes: [{name: kcp-syncer-identity}]`, `volumes[0].name is "kcp-syncer-identity"`},
		{`volumes: [{secret: {secretName: kcp-syncer-a}}]`, `volumes[0].secret.secretName is "kcp-syncer-a"`},
		{`containers: [{volumeMounts: [{name: kcp-syncer-identity}]}]`, "containers[0].volumeMounts[0].name"},
		{`volumes: [{projected: {}, downwardAPI: {items: [{fieldRef: {fieldPath: metadata.namespace}}]}}]`, "beside downwardAPI"},
		{source(`{podCertificate: {}}`), "volumes[0].projected.sources[0].podCertificate would be a credential"},
		{source(`{serviceAccountToken: true}`), "sources[0].serviceAccountToken is a boolean"},
		{source(`{serviceaccounttoken: {}}`), "write serviceAccountToken"},
		{source(`{serviceAccountToken: {}, secret: {}}`), "beside serviceAccountToken"},
		{env(`{name: A}, {name: PORT, value: 80}`), "containers[0].env[1].value is a number, and must be a string"},
		{env(`{name: A, value: fallback}, ` + optional), "env[1].name is \"A\", which is set twice"},
		{env(optional + `, {name: A, value: $(A)}`), "env[0].name is \"A\", which is set twice"},
		{env(`{name: A, valueFrom: {}}, {name: A, value: $(A)}, {name: KCP_SYNCER_1_A}`), "env[2].name"},
		{env(`{name: A, value: ""}` + strings.Repeat(`, {name: A, value: $(A)$(A)}`, 60)), "grows past 1048576 bytes"},
	}
	for _, tt := range tests {
		wantError(t, podspec.Rewrite(decode(t, tt.spec), injection()), tt.want)
	}
}

func TestRewriteRefusesBadInjections(t *testing.T) {
	for want, spoil := range map[string]func(*podspec.Injection){
		"map one":                  func(in *podspec.Injection) { in.ClusterIdentity = true },
		"Injection.TokenSecret":    func(in *podspec.Injection) { in.TokenSecret = nil },
		"imagePullSecrets[0].name": func(in *podspec.Injection) { in.AccountPullSecrets = []string{"kcp-syncer-a"} },
	} {
		in := injection()
		spoil(&in)
		wantError(t, podspec.Rewrite(decode(t, `containers: [{name: app}]`), in), want)
	}
}

func TestContainersShareNothing(t *testing.T) {
	spec := decode(t, `containers: [{}, {}]`)
	if err := podspec.Rewrite(spec, injection()); err != nil {
		t.Fatal(err)
	}
	containers := spec["containers"].([]any)
	for _, list := range []string{"env", "volumeMounts"} {
		first := func(i int) map[string]any { return containers[i].(map[string]any)[list].([]any)[0].(map[string]any) }
		if clear(first(0)); len(first(1)) == 0 {
			t.Errorf("the containers share their %s", list)
		}
	}
}

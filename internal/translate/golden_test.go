package translate

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func sampleNames(t *testing.T) []string {
	names, _ := filepath.Glob("testdata/*.in.yaml")
	if len(names) == 0 {
		t.Fatal("testdata has no sample")
	}
	for i, name := range names {
		names[i] = strings.TrimSuffix(filepath.Base(name), ".in.yaml")
	}
	return names
}

// The files hold the stamps too: a change in one makes an upgraded agent apply every such copy again.
func TestGoldenCopies(t *testing.T) {
	for _, name := range sampleNames(t) {
		t.Run(name, func(t *testing.T) {
			got, err := yaml.Marshal(translator.mustDown(t, sample(t, name)).Object.Object)
			path := "testdata/" + name + ".out.yaml"
			if err == nil && *update {
				err = os.WriteFile(path, got, 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
			want, _ := os.ReadFile(path) // A missing file differs.
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Errorf("%s (-want +got); if that is meant, run with -update, and raise version if a PodSpec changed:\n%s", path, diff)
			}
		})
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	const pod = "apiVersion: v1, kind: Pod, "
	for text, want := range map[string]string{
		`apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1]}`:                                    "spec.externalIPs is not allowed",
		`apiVersion: v1, kind: Secret, metadata: {name: kcp-syncer-x}`:                                       "the agent's own",
		`apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{secretName: kcp-syncer-x}]}`:         "the agent's own",
		pod + `metadata: {annotations: {kcp-syncer.dev/identity: root}}, spec: {containers: [{name: a}]}`:    `is "root"`,
		pod + `metadata: {annotations: {kcp-syncer.dev/identity: cluster}}, spec: {containers: [{name: a}]}`: "operator to map",
	} {
		original := parse(t, "{"+text+", status: {}}")
		if _, err := translator.Down(kindOf(t, original), original, accounts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

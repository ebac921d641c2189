package translate

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

var update = flag.Bool("update", false, "rewrite the golden files, unless an upgrade would then roll Pods")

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
		t.Run(name, func(t *testing.T) { compareGolden(t, name, translator.mustDown(t, sample(t, name))) })
	}
}

func TestGoldenCopyWithAllThatIsInjected(t *testing.T) {
	installed := *translator
	installed.DNS = nameServer
	var err error
	if installed.Env, err = (kubeconfig.Endpoint{URL: "https://kcp.example:6443/clusters/shop"}).Env(); err != nil {
		t.Fatal(err)
	}
	compareGolden(t, "deployment-installed", installed.mustDown(t, sample(t, "deployment")))
}

func compareGolden(t *testing.T, name string, c *Copy) {
	path := "testdata/" + name + ".out.yaml"
	got, err := yaml.Marshal(c.Object.Object)
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(path)
	if err == nil {
		if err := rollsOnUpgrade(parse(t, string(want)), c); err != nil {
			t.Fatalf("%s: %v (-want +got):\n%s", path, err, cmp.Diff(string(want), string(got)))
		}
	}
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s (-want +got); if that is meant, run with -update:\n%s", path, diff)
	}
}

// rollsOnUpgrade says why an agent that makes the new copy would change the Pods of one that an earlier agent made.
func rollsOnUpgrade(earlier *unstructured.Unstructured, c *Copy) error {
	was, _ := podspec.Find(earlier.Object, c.kind.PodSpecs)
	is, _ := podspec.Find(c.Object.Object, c.kind.PodSpecs)
	same := slices.EqualFunc(was, is, func(a, b podspec.Match) bool {
		return digest(a.Spec) == digest(b.Spec) && (c.kind.IsPod || digest(a.Metadata) == digest(b.Metadata))
	})
	switch stamp := StampOf(earlier); {
	case stamp.Source != c.stamp.Source:
		return errors.New("the digest of the original's templates has changed, which passes for a user's edit: keep it as it was")
	case stamp.Version == c.stamp.Version && (!same || stamp.Injected != c.stamp.Injected):
		return errors.New("a Pod template has changed: give such copies a new injection version")
	}
	return nil
}

func TestChangedInjectionNeedsANewVersion(t *testing.T) {
	for name, test := range map[string]struct {
		host, version string
		edited, rolls bool
	}{
		"the same":                   {host: "kcp.example", version: version},
		"changed":                    {host: "old.example", version: version, rolls: true},
		"changed with a new version": {host: "old.example", version: "0"},
		"another source":             {host: "kcp.example", version: "0", edited: true, rolls: true},
	} {
		earlier := translatorFor(test.host).mustDown(t, sample(t, "deployment"))
		if earlier.stamp.Version = test.version; test.edited {
			earlier.stamp.Source = "other"
		}
		earlier.annotate(api.AnnotationApplied, earlier.stamp.String())
		if err := rollsOnUpgrade(earlier.Object, translator.mustDown(t, sample(t, "deployment"))); (err != nil) != test.rolls {
			t.Errorf("%s: got %v, want an error: %t", name, err, test.rolls)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	const pod = "apiVersion: v1, kind: Pod, "
	for text, want := range map[string]string{
		`apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: {devices: {requests: [{}, {exactly: {adminAccess: true}}]}}}`: "adminAccess is not allowed",
		`apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {requests: [{adminAccess: true}]}}`:                                "adminAccess is not allowed",
		`apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1]}`:                                                                        "spec.externalIPs is not allowed",
		`apiVersion: v1, kind: Secret, metadata: {name: kcp-syncer-x}`:                                                                           "the agent's own",
		`apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{secretName: kcp-syncer-x}]}`:                                             "the agent's own",
		pod + `metadata: {annotations: {kcp-syncer.dev/identity: root}}, spec: {containers: [{name: a}]}`:                                        `is "root"`,
		pod + `metadata: {annotations: {kcp-syncer.dev/identity: cluster}}, spec: {containers: [{name: a}]}`:                                     "operator to map",
	} {
		original := parse(t, "{"+text+", status: {}}")
		if _, err := translator.Down(kindOf(t, original), original, accounts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

package translate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestReinjection(t *testing.T) {
	for name, c := range map[string]struct {
		sample, host, version string
		edited                bool
		want                  Reinjection
	}{
		"nothing changed":               {"deployment", "kcp.example", version, false, NoReinjection},
		"a setting changed":             {"deployment", "old.example", version, false, Rollout},
		"the template changed too":      {"deployment", "old.example", version, true, NoReinjection},
		"it runs once":                  {"job", "old.example", version, false, Forbidden},
		"it runs once, and is edited":   {"job", "old.example", version, true, Forbidden},
		"an older version injected it":  {"deployment", "old.example", "0", false, Forbidden},
		"an older version did the same": {"deployment", "kcp.example", "0", false, NoReinjection},
		"an older version's is edited":  {"deployment", "old.example", "0", true, NoReinjection},
		"several PodSpecs":              {"rayjob", "old.example", "0", false, Forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			original := sample(t, c.sample)
			live := translatorFor(c.host).mustDown(t, original)
			live.stamp.Version = c.version
			live.annotate(api.AnnotationApplied, live.stamp.String())
			if c.edited {
				_ = unstructured.SetNestedField(original.Object, "fast", "spec", "template", "spec", "nodeSelector", "disk")
			}

			want := translator.mustDown(t, original)
			if got := want.Reinjection(live.Object); got != c.want {
				t.Fatalf("got %d, want %d", got, c.want)
			}
			want.KeepInjection(live.Object, live.Object.DeepCopy().Object)
			if diff := cmp.Diff(live.Object, want.Object); (diff != "") != c.edited {
				t.Errorf("with its injection kept, the copy must differ from the live one by an edit alone:\n%s", diff)
			}
		})
	}
}

func TestKeepGrownAddsWhatAdmissionAdded(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nspec:\n  containers: [{name: a}]\n  tolerations: "
	c := translator.mustDown(t, parse(t, pod+"[{key: own, tolerationSeconds: 5}]"))
	c.KeepGrown(parse(t, pod+"[{key: own, tolerationSeconds: 9}, {key: added}]"))
	want := parse(t, pod+"[{key: own, tolerationSeconds: 5}, {key: added}]")
	if diff := cmp.Diff(c.kind.Grows.Get(want.Object), c.kind.Grows.Get(c.Object.Object)); diff != "" {
		t.Error(diff)
	}
}

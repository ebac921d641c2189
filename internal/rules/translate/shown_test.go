package translate

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Whatever the order in which clusters report, they agree: a further round changes nothing.
func TestClustersNeverFightOverAnOffer(t *testing.T) {
	names := []string{"east", "north", "west"}
	rapid.Check(t, func(t *rapid.T) {
		var shown *unstructured.Unstructured
		has := map[string]bool{}
		report := func(name string) (changed bool) {
			var local *unstructured.Unstructured
			if has[name] {
				local = parse(t, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: `+name+`}`)
			}
			want, _ := Show(kinds.Kind{}, metav1.OwnerReference{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind, Name: name}, shown, local)
			changed = (want == nil) != (shown == nil)
			if want != nil && shown != nil {
				same, _ := SameShown(shown, want)
				changed = !same
			}
			shown = want
			return changed
		}
		for _, name := range rapid.SliceOf(rapid.SampledFrom(names)).Draw(t, "changes") {
			has[name] = !has[name]
			report(name)
		}
		for _, name := range names {
			report(name)
		}
		if slices.ContainsFunc(names, report) {
			t.Fatal("a further round changed", shown)
		}
		having := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !has[name] })
		if (shown == nil) != (len(having) == 0) ||
			shown != nil && (shown.Object["provisioner"] != having[0] || annotation(shown, api.AnnotationClusters) != strings.Join(having, ",")) {
			t.Fatal(having, "show", shown)
		}
	})
}

package translate

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// In each case the copy is at generation 3, and shows the original's generation 7.
func TestStatusCountsGenerationsAsUpstreamDoes(t *testing.T) {
	for name, c := range map[string]struct {
		shown, cluster, want string
		statusCounts         bool
	}{
		"caught up":               {cluster: "observedGeneration: 3", want: "observedGeneration: 7"},
		"behind":                  {shown: "observedGeneration: 5", cluster: "observedGeneration: 2", want: "observedGeneration: 5"},
		"behind from the start":   {cluster: "observedGeneration: 2, replicas: 1", want: "replicas: 1"},
		"shown is from an export": {shown: "observedGeneration: 40", cluster: "observedGeneration: 2", want: "observedGeneration: 7"},
		"no status subresource":   {cluster: "observedGeneration: 2", statusCounts: true, want: "observedGeneration: 7"},
		"as text":                 {cluster: `observedGeneration: "3"`, want: `observedGeneration: "7"`},
		"a hash":                  {cluster: "observedGeneration: c0ffee", want: "observedGeneration: c0ffee"},
		"nulls":                   {cluster: "a: null, b: [{c: null}]", want: "b: [{}]"},
		"each condition by itself": {
			shown:   "conditions: [{type: B, observedGeneration: 4}]",
			cluster: "conditions: [{type: A, observedGeneration: 3}, {type: B, observedGeneration: 1}]",
			want:    "conditions: [{type: A, observedGeneration: 7}, {type: B, observedGeneration: 4}]",
		},
	} {
		copied := parse(t, fmt.Sprintf("metadata: {generation: 3, annotations: {%s: '7'}}\nstatus: {%s}", api.AnnotationUpstreamGeneration, c.cluster))
		before := copied.DeepCopy()
		got := Status(parse(t, "status: {"+c.shown+"}"), copied, c.statusCounts)
		if diff := cmp.Diff(parse(t, "{"+c.want+"}").Object, got) + cmp.Diff(before, copied); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAllocatedValuesShowUpstreamAndNeverFlowDown(t *testing.T) {
	for name, c := range map[string]struct{ kind, asked, cluster string }{
		"address":      {"Service", "type: ClusterIP", "type: ClusterIP, clusterIP: 10.0.0.7, clusterIPs: [10.0.0.7]"},
		"node ports":   {"Service", "ports: [{name: a, nodePort: 30080}, {name: b}]", "ports: [{name: a, nodePort: 30080}, {name: b, nodePort: 31111}]"},
		"unnamed port": {"Service", "ports: [{port: 80}]", "ports: [{port: 80, nodePort: 31111}]"},
		"volume":       {"PersistentVolumeClaim", "volumeMode: Block", "volumeMode: Block, volumeName: pv-1"},
	} {
		t.Run(name, func(t *testing.T) {
			head := "apiVersion: v1\nkind: " + c.kind + "\nmetadata: {name: web}\nspec: "
			original, copied := parse(t, head+"{"+c.asked+"}"), parse(t, head+"{"+c.cluster+"}")
			kind, spec := kindOf(t, original), field.Path("spec")
			shown := ShowAllocated(kind, original, copied)
			if shown == nil || !cmp.Equal(spec.Get(shown.Object), spec.Get(copied.Object)) {
				t.Fatalf("the original shows %v", shown)
			}
			if again := ShowAllocated(kind, shown, copied); again != nil {
				t.Errorf("a second pass writes %v", again)
			}
			if diff := cmp.Diff(translator.mustDown(t, original).Object, translator.mustDown(t, shown).Object); diff != "" {
				t.Errorf("showing the values changed the copy:\n%s", diff)
			}
			cleared := ShowAllocated(kind, shown, nil)
			if !cmp.Equal(spec.Get(cleared.Object), spec.Get(original.Object)) || len(cleared.GetAnnotations()) > 0 {
				t.Errorf("without a copy, the original shows %v", cleared)
			}
		})
	}
}

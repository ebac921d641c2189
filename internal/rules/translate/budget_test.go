package translate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// splitWorkload is a Deployment with some more of its spec, as one of the clusters in a Placement's choice sees it.
func splitWorkload(t *testing.T, name, spec, placed, target string) Workload {
	t.Helper()
	kind, err := kinds.For(schema.ParseGroupResource("deployments.apps"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Workload{
		Kind:     kind,
		Original: fromYAML(t, `spec: {template: {metadata: {labels: {app: `+name+`}}, spec: {containers: [{name: a}]}}, `+spec+`}`),
		Share:    func(replicas int64) int64 { return placement.ParsePlaced(placed).Share(replicas, name, target) },
	}
}

func TestBudgetShare(t *testing.T) {
	for _, c := range []struct{ app, key, value, east, west string }{
		{"web", "minAvailable", "3", "2", "1"},
		{"web", "minAvailable", "6", "4", "2"},
		{"web", "minAvailable", "50%", "2", "1"},
		{"web", "maxUnavailable", "3", "2", "1"},
		{"web", "maxUnavailable", "0", "0", "0"},
		{"web", "maxUnavailable", "9", "4", "2"},
		{"web", "maxUnavailable", "100%", "4", "2"},
		{"db", "minAvailable", "50%", "0", "50%"},

		// These stay as they are.
		{"web", "minAvailable", "7", "7", "7"},
		{"web", "minAvailable", "-1", "-1", "-1"},
		{"web", "minAvailable", "most", "most", "most"},
		{"uncounted", "minAvailable", "3", "3", "3"},
		{"absent", "minAvailable", "3", "3", "3"},
	} {
		for target, want := range map[string]string{"east": c.east, "west": c.west} {
			budget := fromYAML(t, fmt.Sprintf(`spec: {selector: {matchLabels: {app: %s}}, %s: %s}`, c.app, c.key, c.value))
			shared := WithBudgetShare(budget, []Workload{
				splitWorkload(t, "db", "replicas: 2", "west", target),
				splitWorkload(t, "uncounted", "", "east=2,west=1", target),
				splitWorkload(t, "web", "replicas: 6", "east=2,west=1", target),
			})
			if got := fmt.Sprint(field.Path("spec." + c.key).Get(shared.Object)); got != want {
				t.Errorf("%+v: %s gets %s", c, target, got)
			}
		}
	}
}

func TestBudgetSharesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		placed := fmt.Sprintf("a=%d,b=%d,c=%d", 1+random.IntN(3), 1+random.IntN(3), 1+random.IntN(3))
		replicas := []int64{random.Int64N(6), random.Int64N(6), random.Int64N(6)}
		needed := random.Int64N(replicas[0] + replicas[1] + replicas[2] + 1)
		var sum int64
		for _, target := range []string{"a", "b", "c"} {
			var workloads []Workload
			var pods int64
			for i, n := range replicas {
				workloads = append(workloads, splitWorkload(t, fmt.Sprint("w", i), fmt.Sprint("replicas: ", n), placed, target))
				pods += workloads[i].Share(n)
			}
			shared := WithBudgetShare(fromYAML(t, fmt.Sprintf(`spec: {selector: {}, minAvailable: %d}`, needed)), workloads)
			share := field.Path("spec.minAvailable").Get(shared.Object).(int64)
			if sum += share; share < 0 || share > pods {
				t.Errorf("%d of %v on %s: %s has %d Pods and must keep %d", needed, replicas, placed, target, pods, share)
			}
		}
		if sum != needed {
			t.Errorf("%d of %v on %s: the shares add up to %d", needed, replicas, placed, sum)
		}
	}
}

func TestRelativeBudgetBecomesAFixedOne(t *testing.T) {
	for limit, want := range map[string]any{
		"maxUnavailable: 1": int64(4), "maxUnavailable: 30%": int64(3), "maxUnavailable: 9": int64(0), "minAvailable: 50%": int64(3),
		"minAvailable: 2": nil, "minAvailable: 50%, maxUnavailable: 1": nil, "": nil,
	} {
		budget := parse(t, "spec: {selector: {}, "+limit+"}")
		if relative := RelativeBudget(budget) != nil; relative != (want != nil) {
			t.Errorf("whether %q is relative is %t", limit, relative)
		} else if spec := pairsAt("spec", WithMinAvailable(budget, 5).Object); relative && (spec["minAvailable"] != want || spec["maxUnavailable"] != nil) {
			t.Errorf("%q of 5 Pods gives %v, want minAvailable %v", limit, spec, want)
		}
	}
}

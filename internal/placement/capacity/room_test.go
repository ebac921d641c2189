package capacity

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

func parsed[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// cpus has places for four Pods too.
func cpus(number string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(number), "pods": resource.MustParse("4")}
}

func pods(count, cpusEach int64) Demand {
	return Demand{Each: Amounts{"cpu": cpusEach * 1000, "pods": 1000}, Count: count}
}

func roomOf(nodes ...string) (r Room) {
	for _, number := range nodes {
		r = append(r, Node{&corev1.Node{}, AmountsOf(cpus(number))})
	}
	return r
}

func demandOf(t *testing.T, job string) Demand {
	t.Helper()
	kind, err := kinds.For(schema.GroupResource{Group: "batch", Resource: "jobs"}, nil)
	demands := DemandOf(kind, &unstructured.Unstructured{Object: parsed[map[string]any](t, job)})
	if err != nil || len(demands) != 1 {
		t.Fatalf("%s: got %v, %v", job, demands, err)
	}
	return demands[0]
}

func TestDemandOfOnePod(t *testing.T) {
	const one, three = "{name: a, resources: {requests: {cpu: 1}}}", "{name: b, resources: {limits: {cpu: 3}}}"
	for spec, want := range map[string]int64{
		"containers: [{name: a}]":                                                    0,
		"resources: {limits: {cpu: 2}}, containers: [{name: a}]":                     2000,
		"containers: [" + one + "," + three + "]":                                    4000,
		"containers: [" + one + "], initContainers: [" + three + "]":                 3000,
		"containers: [{name: a, resources: {requests: {cpu: 1}, limits: {cpu: 3}}}]": 1000,
	} {
		if got := demandOf(t, "spec: {template: {spec: {"+spec+"}}}").Each; got["cpu"] != want || got["pods"] != 1000 {
			t.Errorf("%s: got %v, want one Pod with %dm", spec, got, want)
		}
	}
}

func TestDemandOfParallelPods(t *testing.T) {
	for _, c := range []struct {
		spec, status string
		want         int64
	}{
		{"completions: 9", "", 1},
		{"parallelism: 4", "", 4},
		{"parallelism: 0", "", 0},
		{"parallelism: 4, completions: 2", "", 2},
		{"parallelism: 4, completions: 9", "succeeded: 2", 4},
		{"parallelism: 4, completions: 9", "succeeded: 6", 3},
	} {
		if got := demandOf(t, "{spec: {template: {spec: {containers: [{name: a}]}}, "+c.spec+"}, status: {"+c.status+"}}").Count; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestFits(t *testing.T) {
	for name, c := range map[string]struct {
		room    Room
		demands []Demand
		// suffices takes all nodes for one.
		fits, suffices bool
	}{
		"exactly":                {roomOf("2"), []Demand{pods(2, 1)}, true, true},
		"nearly":                 {roomOf("1999m"), []Demand{pods(2, 1)}, false, false},
		"on several nodes":       {roomOf("2", "1", "2"), []Demand{pods(2, 2), pods(1, 1)}, true, true},
		"in no single node":      {roomOf("1", "1"), []Demand{pods(1, 2)}, false, true},
		"each, but not both":     {roomOf("3"), []Demand{pods(1, 2), pods(1, 2)}, false, false},
		"only the last":          {roomOf("1"), []Demand{pods(1, 2), pods(1, 1)}, false, false},
		"too many small Pods":    {roomOf("8"), []Demand{pods(5, 0)}, false, false},
		"beside an overfull one": {roomOf("-5", "1"), []Demand{pods(1, 1)}, true, true},
		"a resource it lacks":    {roomOf("8"), []Demand{{Each: Amounts{"example.com/gpu": 1000}, Count: 1}}, false, false},
		"no nodes":               {nil, []Demand{pods(1, 0)}, false, false},
	} {
		_, fits := c.room.Without(c.demands...)
		if suffices := Suffices(c.room.Total(), c.demands); fits != c.fits || suffices != c.suffices {
			t.Errorf("%s: it fits %t and the total suffices %t, want %t and %t", name, fits, suffices, c.fits, c.suffices)
		}
	}
}

func TestNodesThatAdmitAPod(t *testing.T) {
	const notInZoneA = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}]}}}`
	for _, c := range []struct {
		taint corev1.TaintEffect
		spec  string
		want  bool
	}{
		{corev1.TaintEffectNoSchedule, "", false},
		{corev1.TaintEffectNoExecute, "", false},
		{corev1.TaintEffectPreferNoSchedule, "", true},
		{corev1.TaintEffectNoSchedule, "tolerations: [{key: gpu, operator: Exists}]", true},
		{corev1.TaintEffectNoSchedule, "tolerations: [{key: other, operator: Exists}]", false},
		{"", "nodeSelector: {zone: a}", true},
		{"", "nodeSelector: {zone: b}", false},
		{"", notInZoneA, false},
	} {
		room, demand := roomOf("1"), pods(1, 1)
		if room[0].Labels = map[string]string{"zone": "a"}; c.taint != "" {
			room[0].Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: c.taint}}
		}
		demand.Spec = parsed[*corev1.PodSpec](t, "{"+c.spec+"}")
		if _, got := room.Without(demand); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestWithoutLeavesItsArguments(t *testing.T) {
	room, demands := roomOf("2", "2"), []Demand{pods(3, 1)}
	left, _ := room.Without(demands...)
	if got := AmountsOf(left.Total()); !maps.Equal(got, Amounts{"cpu": 1000, "pods": 5000}) {
		t.Errorf("%v is left", got)
	}
	if got := AmountsOf(room.Total()); !maps.Equal(got, Amounts{"cpu": 4000, "pods": 8000}) || demands[0].Count != 3 {
		t.Errorf("they have become %v and %v", got, demands)
	}
}

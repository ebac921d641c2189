package decision

import (
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestRank(t *testing.T) {
	malformed := api.ClusterGroup{Selector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "region", Operator: "Near"}}}}
	for name, c := range map[string]struct {
		groups []api.ClusterGroup
		want   int
	}{
		"no groups":            {nil, 0},
		"the first that fits":  {[]api.ClusterGroup{region("west", 0), region("east", 0), {}}, 1},
		"an empty selector":    {[]api.ClusterGroup{region("west", 0), {}}, 1},
		"no match":             {[]api.ClusterGroup{region("west", 0)}, -1},
		"a malformed selector": {[]api.ClusterGroup{malformed, region("east", 0)}, 1},
	} {
		if got := NewPolicy(api.PlacementSpec{Clusters: c.groups}).rank(clusterOf("east")); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestPassedOver(t *testing.T) {
	for state, want := range map[string]string{
		"":             "",
		"foreign dead": "does not match",
		"earlier":      "",
		"narrow dead":  "has no running agent",
		"narrow":       "has an agent that serves only some namespaces",
		"bare":         "does not sync " + deployments,
	} {
		if got := policyOf(api.ModeOne, 0).PassedOver(clusterOf("east "+state), []string{deployments}); got != want {
			t.Errorf("%q: got %q, want %q", state, got, want)
		}
	}
}

func TestUnitsSpreadOverClustersOfOneRank(t *testing.T) {
	p, fleet, counts := NewPolicy(api.PlacementSpec{}), fleetOf("east, north, west"), map[string]int{}
	for key := range 300 {
		u := Unit{Key: strconv.Itoa(key)}
		best := p.Candidates(u, fleet)[0].Name
		if without := p.Candidates(u, fleet[:2])[0].Name; best != "west" && best != without {
			t.Errorf("%d: west changes the best from %s to %s", key, without, best)
		}
		counts[best]++
	}
	if min(counts["east"], counts["north"], counts["west"]) < 70 {
		t.Errorf("got %v", counts)
	}
}

func TestOusts(t *testing.T) {
	for name, c := range map[string]struct {
		mode, cluster string
		holders       []string
		want          bool
	}{
		"unschedulable":       {api.ModeOne, "east unschedulable", []string{"east"}, false},
		"draining":            {api.ModeEach, "east draining", nil, true},
		"no longer matches":   {api.ModeEach, "east foreign", nil, true},
		"two, and by default": {"", "east", []string{"east", "west"}, true},
		"two under Each":      {api.ModeEach, "east", []string{"east", "west"}, false},
	} {
		if got := policyOf(c.mode, 0).ousts(clusterOf(c.cluster), Unit{Holders: c.holders}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	onlyHolder := Unit{Label: chosen("east,west"), Holders: []string{"east"}}
	if !policyOf(api.ModeOne, 0).ousts(clusterOf("east"), onlyHolder) {
		t.Error("one of two that are chosen may stay, because the other holds nothing")
	}
}

func TestFenceAfter(t *testing.T) {
	fenced := func(after time.Duration) *Policy { p := policyOf(api.ModeOne, after); p.Fence = true; return p }
	for name, c := range map[string]struct {
		policy *Policy
		want   time.Duration
	}{
		"no Placement":        {nil, 0},
		"no fence":            {policyOf(api.ModeOne, failoverAfter), 0},
		"no failover":         {fenced(0), 0},
		"before the failover": {fenced(2 * time.Minute), 75 * time.Second},
	} {
		if got := c.policy.FenceAfter(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

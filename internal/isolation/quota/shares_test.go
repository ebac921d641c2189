package quota

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

const cpu = corev1.ResourceRequestsCPU

func millis(value int64) corev1.ResourceList {
	return corev1.ResourceList{cpu: *resource.NewMilliQuantity(value, resource.DecimalSI)}
}

func TestStep(t *testing.T) {
	for name, tc := range map[string]struct {
		accounts []account // hard, enforced, used, need
		want     []int64
	}{
		"one namespace has all":        {[]account{{0, 0, 3, 0}}, []int64{12}},
		"a new one waits for the room": {[]account{{12, 12, 2, 0}, {0, 0, 0, 0}}, []int64{7, 0}},
		"until that is enforced":       {[]account{{7, 12, 2, 0}, {0, 0, 0, 0}}, []int64{7, 0}},
		"and then gets it":             {[]account{{7, 7, 2, 0}, {0, 0, 0, 0}}, []int64{7, 5}},
		"a few more Pods cost nothing": {[]account{{7, 7, 4, 0}, {5, 5, 0, 0}}, []int64{7, 5}},
		"one that runs short is fed":   {[]account{{7, 7, 7, 0}, {5, 5, 0, 0}}, []int64{7, 3}},
		"a need takes all if it must":  {[]account{{7, 7, 2, 10}, {5, 0, 0, 0}}, []int64{7, 0}},
		"over budget, none replaces":   {[]account{{0, 0, 9, 0}, {0, 0, 5, 0}}, []int64{7, 3}},
	} {
		if got := step(12, tc.accounts); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

// model is a cluster whose quota controller and admission act at any moment.
type model map[string]Share

func (m model) enforce(namespace string) {
	if share := m[namespace]; share.Hard != nil {
		m[namespace] = Share{share.Hard, share.Hard, millis(amount(share.Used, cpu))}
	}
}

func (m model) admit(namespace string, more int64) bool {
	share := m[namespace]
	fits := share.Enforced != nil && (more < 0 || share.Fits(millis(more)))
	if fits {
		share.Used = millis(max(amount(share.Used, cpu)+more, 0))
		m[namespace] = share
	}
	return fits
}

func (m model) write(namespace string, hard corev1.ResourceList) (changed bool) {
	share := m[namespace]
	changed, share.Hard = !equality.Semantic.DeepEqual(share.Hard, hard), hard
	m[namespace] = share
	return changed
}

// The agent decides on a cache in which each share may be as old as its own last write, and some of its writes fail.
func TestSharesNeverExceedTheBudgetAndMeetAnyDemandWithinIt(t *testing.T) {
	const total = 4000
	budget := millis(total)
	for seed := range uint64(200) {
		random, cluster, cache := rand.New(rand.NewPCG(seed, 0)), model{}, model{}
		var demands []Demand
		for range 150 {
			namespace := fmt.Sprint("n", random.IntN(4))
			switch size := random.Int64N(1500) + 1; random.IntN(6) {
			case 0:
				cluster.enforce(namespace)
			case 1:
				if !cluster.admit(namespace, size) {
					demands = append(demands[max(len(demands)-2, 0):], Demand{namespace, millis(size)})
				}
			case 2:
				cluster.admit(namespace, -size/2-1)
			case 3:
				cache[namespace] = cluster[namespace]
			default:
				next := Divide(budget, cache, demands)
				for _, name := range slices.Sorted(maps.Keys(next)) {
					if random.IntN(4) > 0 && cluster.write(name, next[name]) {
						cache[name] = cluster[name]
					}
				}
			}
			if used := amount(Used(budget, cluster), cpu); used > total {
				t.Fatalf("seed %d: %dm are used", seed, used)
			}
		}
		rest := total - amount(Used(budget, cluster), cpu)
		cluster.write("n0", cluster["n0"].Hard)
		for round, changed := 0, true; changed; round++ {
			if changed = false; round > 5 {
				t.Fatalf("seed %d: the shares do not come to rest", seed)
			}
			for name := range cluster {
				cluster.enforce(name)
			}
			for name, hard := range Divide(budget, cluster, []Demand{{"n0", millis(rest)}}) {
				changed = cluster.write(name, hard) || changed
			}
		}
		if rest > 0 && !cluster.admit("n0", rest) {
			t.Fatalf("seed %d: the last %dm are refused", seed, rest)
		}
	}
}

func TestRequested(t *testing.T) {
	got := requested(`Error creating: pods "web-1" is forbidden: exceeded quota: kcp-syncer-quota, requested: pods=1,requests.cpu=1500m, used: pods=2, limited: pods=2`)
	if text := spell(got, []corev1.ResourceName{"pods", cpu}); text != "pods=1,requests.cpu=1500m" {
		t.Errorf("got %s", text)
	}
	if got := requested("exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2"); got != nil {
		t.Errorf("the workspace's own quota asks for %v", got)
	}
}

func TestDemandsKeepTheirOrderAndLapse(t *testing.T) {
	var d demands
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	expect := func(second int64, want ...string) {
		t.Helper()
		var got []string
		for _, demand := range d.ranked(at(second)) {
			got = append(got, demand.Namespace)
		}
		if !slices.Equal(got, want) {
			t.Errorf("at %d s: got %v, want %v", second, got, want)
		}
	}
	ask := func(namespace string, second int64, by ...workspace.Ref) {
		d.add(Demand{namespace, millis(1)}, at(second), by...)
	}
	ask("stuck", 0)
	ask("brief", 1)
	ask("stuck", 8)
	expect(9, "stuck", "brief")
	expect(20, "stuck")
	ask("stuck", 60)
	ask("new", 100, workspace.Ref{Name: "web"})
	expect(101, "new", "stuck")

	roomy := Share{Enforced: millis(1), Used: millis(0)}
	if woken := d.shareChanged("new", Share{}, roomy); len(woken) != 1 {
		t.Errorf("room wakes %v", woken)
	}
	expect(102, "new", "stuck")
	d.shareChanged("new", roomy, Share{Enforced: millis(1), Used: millis(1)})
	expect(103, "stuck")
}

package status

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestAnObjectCountsInTheClusterThatHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		workload
		east, west int
	}{
		"new":             {workload{Object: Object{Target: "west"}}, 0, 1},
		"running":         {workload{Object: Object{Target: "west"}, holders: []string{"west"}}, 0, 1},
		"a blocked move":  {workload{Object: Object{Target: "west"}, holders: []string{"east"}}, 1, 0},
		"a cluster joins": {workload{chosen: []string{"east", "west"}, holders: []string{"east"}}, 1, 1},
		"failed over":     {workload{chosen: []string{"west"}, holders: []string{"east", "west"}}, 0, 1},
	} {
		s := snapshot{workloads: []workload{c.workload}}
		for cluster, want := range map[string]int{"east": c.east, "west": c.west} {
			if got, _ := s.judgeTarget(api.SyncTarget{ObjectMeta: metav1.ObjectMeta{Name: cluster}}, time.Now()); got.Placed != want {
				t.Errorf("%s: %s has %d, want %d", name, cluster, got.Placed, want)
			}
		}
	}
}

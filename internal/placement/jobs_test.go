package placement

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

func TestRoomGoesToTheOldestThatFit(t *testing.T) {
	cpus := func(n int64) capacity.Amounts { return capacity.Amounts{corev1.ResourceCPU: n} }
	job := func(name string, made, size int64) waiter {
		return waiter{workspace.Ref{Name: name}, time.Unix(made, 0), []capacity.Demand{{Each: cpus(size), Count: 1}}}
	}
	line := []waiter{job("late", 4, 1), job("small", 3, 1), job("large", 2, 3), job("first", 1, 2)}
	for free, want := range map[int64][]workspace.Ref{
		0: nil, 1: {{Name: "small"}}, 3: {{Name: "first"}, {Name: "small"}}, 5: {{Name: "first"}, {Name: "large"}},
	} {
		if diff := cmp.Diff(want, fitting(line, capacity.Room{{Free: cpus(free)}})); diff != "" {
			t.Errorf("with %d CPUs: %s", free, diff)
		}
	}
}

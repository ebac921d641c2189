package syncer

import "testing"

func TestOnlyAnUndisturbedKeyStaysSettled(t *testing.T) {
	k, at := key{"deployments.apps", "shop", "web"}, versions{"7", "9"}
	nothing := func(*settledQueue) {}
	for name, test := range map[string]struct {
		during, after func(*settledQueue)
		ended, now    versions
		needed        bool
	}{
		"the echo of its writes":    {func(q *settledQueue) { q.changed(k) }, func(q *settledQueue) { q.changed(k) }, at, at, false},
		"a newer original":          {nothing, nothing, at, versions{"8", "9"}, true},
		"a copy that has gone":      {nothing, nothing, at, versions{original: "7"}, true},
		"queued during the pass":    {func(q *settledQueue) { q.Add(k) }, nothing, at, at, true},
		"queued after the pass":     {nothing, func(q *settledQueue) { q.Add(k) }, at, at, true},
		"a pass that left more":     {nothing, nothing, versions{}, at, true},
		"no object on either side":  {nothing, nothing, versions{}, versions{}, true},
		"another key has been seen": {nothing, func(q *settledQueue) { q.Add(sweepKey) }, at, at, false},
	} {
		t.Run(name, func(t *testing.T) {
			q := newSettledQueue()
			defer q.ShutDown()
			if !q.begin(k, versions{original: "6"}) {
				t.Fatal("a new key needs no pass")
			}
			test.during(q)
			q.end(k, test.ended)
			test.after(q)
			if needed := q.begin(k, test.now); needed != test.needed {
				t.Errorf("a pass is needed: %t, want %t", needed, test.needed)
			}
		})
	}
}

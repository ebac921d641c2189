package pace

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestGateAdmitsInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		woken := make(chan string, 4)
		g := NewGate[string](2, time.Minute).Line(t.Context(), func(k string) { woken <- k })
		var inside []bool
		for _, k := range []string{"a", "b", "c", "d", "a"} {
			inside = append(inside, g.Enter(k))
		}
		if !slices.Equal(inside, []bool{true, false, false, false, true}) {
			t.Fatalf("inside: %v", inside)
		}
		g.Leave("b") // from the queue
		g.Leave("a")
		start := time.Now()
		if first, second := <-woken, <-woken; first != "c" || second != "d" || time.Since(start) != time.Minute {
			t.Errorf("woke %s, and %s after %s", first, second, time.Since(start))
		}
		g.Leave("d")
	})
}

func TestStalledLineLeavesPlacesForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate[int](6, time.Minute)
		var woken, entered []int
		var lines []*Line[int]
		for i := range 4 {
			lines, entered = append(lines, gate.Line(t.Context(), func(int) { woken = append(woken, i) })), append(entered, 0)
			for key := range 10 {
				if lines[i].Enter(key) {
					entered[i]++
				}
			}
		}
		lines[0].Leave(0)
		if !slices.Equal(entered, []int{3, 2, 1, 0}) || !slices.Equal(woken, []int{3}) {
			t.Errorf("the lines got %v places, and one that came free went to %v", entered, woken)
		}
	})
}

func TestContestSlowsDownAndForgets(t *testing.T) {
	var c Contest
	now, repairs := time.Unix(0, 0), 0
	for end := now.Add(time.Hour); now.Before(end); now = now.Add(100 * time.Millisecond) {
		if c.Repair(now) == 0 {
			repairs++
		}
	}
	if repairs < 15 || repairs > 30 {
		t.Errorf("%d repairs in an hour of fighting", repairs)
	}
	now = now.Add(time.Hour)
	if first, second := c.Repair(now), c.Repair(now); first != 0 || second != 0 {
		t.Error("repairs are still slow after an hour of peace")
	}
}

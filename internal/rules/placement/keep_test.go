package placement

import (
	"testing"

	"pgregory.net/rapid"
)

// Clusters act on reports of any age, in any order. All start with all their Pods ready, and a ready Pod stays so.
func TestANewSplitNeverHasFewerReady(t *testing.T) {
	names := []string{"east", "north", "south", "west"}
	anySplit := rapid.Custom(func(t *rapid.T) (p Placed) {
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "members") {
			p.Members = append(p.Members, Member{name, rapid.IntRange(1, 3).Draw(t, "weight")})
		}
		return p
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after, replicas := anySplit.Draw(t, "before"), anySplit.Draw(t, "after"), rapid.Int64Range(0, 12).Draw(t, "replicas")
		running, ready, reported := before.shares(replicas, "web"), before.shares(replicas, "web"), before.shares(replicas, "web")
		act := func(name string) {
			running[name] = after.Keep(replicas, "web", name, ready[name], func(other string) int64 { return reported[other] })
			ready[name] = min(ready[name], running[name])
		}
		steps := []func(string){act, func(name string) { ready[name] = min(ready[name]+1, running[name]) }, func(name string) { reported[name] = ready[name] }}
		for range 60 {
			steps[rapid.IntRange(0, 2).Draw(t, "step")](rapid.SampledFrom(names).Draw(t, "cluster"))
			if total := ready["east"] + ready["north"] + ready["south"] + ready["west"]; total < replicas {
				t.Fatalf("%v are ready, of %d", ready, replicas)
			}
		}
		for range replicas + 2 {
			for _, step := range steps {
				for _, name := range names {
					step(name)
				}
			}
		}
		for _, name := range names {
			if running[name] != after.Share(replicas, "web", name) {
				t.Fatalf("it ends with %v under %s", running, after)
			}
		}
	})
}

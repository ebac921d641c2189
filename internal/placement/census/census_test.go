package census

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

func beat(name string, seconds int) api.Member {
	return api.Member{Name: name, Protocol: api.Protocol, TakesPart: true, Heartbeat: metav1.NewTime(at(seconds))}
}

// newBook returns that of an agent which has been in touch since the start.
func newBook(own string) *book {
	b := &book{own: own, entries: map[string]*entry{}}
	b.see(beat(own, 0), start, false)
	return b
}

// pass lets the time go on, while the book's own heartbeats come back.
func (b *book) pass(from, to int) {
	for second := from; second <= to; second++ {
		if second%30 == 0 {
			b.see(beat(b.own, second), at(second), true)
		}
		b.tick(at(second))
	}
}

func TestAHeartbeatOnTimeIsNoNews(t *testing.T) {
	b := newBook("a")
	roomy, paused := beat("b", 60), beat("b", 60)
	roomy.Room, paused.Switches.Paused = corev1.ResourceList{"cpu": resource.MustParse("1")}, true
	for i, step := range []struct {
		api.Member
		want news
	}{{beat("b", 0), newFacts}, {beat("b", 30), nothing}, {roomy, newRoom}, {paused, newFacts}} {
		if got := b.see(step.Member, step.Heartbeat.Time, true); got != step.want {
			t.Errorf("step %d: got %d, want %d", i, got, step.want)
		}
	}
}

func TestSilenceGoesByTheAgentsOwnClock(t *testing.T) {
	b := newBook("a")
	b.see(beat("b", -3600), at(1), false)
	if c := b.clusters().Get("b"); c.Alive || !c.SilentSince.Equal(at(1)) {
		t.Errorf("an old heartbeat in a list: got %+v", c)
	}
	b.see(beat("b", -3570), at(10), true) // Its clock is an hour behind.
	if b.pass(10, 99); !b.clusters().Alive("b") {
		t.Error("it is not alive 89 seconds after a heartbeat")
	}
	if b.pass(100, 100); !b.clusters().Get("b").SilentSince.Equal(at(10)) {
		t.Errorf("after 90 seconds: got %+v", b.clusters().Get("b"))
	}
	if b.tick(at(140)); !b.clusters().Get("b").SilentSince.IsZero() {
		t.Error("an agent that is out of touch counts the silence")
	}
	if b.see(beat("a", 300), at(300), true); !b.clusters().Get("b").SilentSince.Equal(at(300)) {
		t.Errorf("back in touch: got %+v", b.clusters().Get("b"))
	}
}

func TestAReaderOfTheRosterNeverCountsTooMuchSilence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, most int) int { return rapid.IntRange(0, most).Draw(t, name) }
		judge, reader := newBook("a"), newBook("c")
		lastBeat, skew := draw("last heartbeat", 60), draw("skew", 600)
		seen := lastBeat + draw("the judge's delay", 60)
		judge.pass(0, seen)
		judge.see(beat("b", lastBeat-skew), at(seen), false)
		written := seen + 90 + draw("until it writes", 60)
		judge.pass(seen, written)
		read := written + draw("until it is read", 60)
		reader.pass(0, read)
		reader.adopt(membersOf(compose(judge.members(at(written)), nil, true)), at(read))
		if since := reader.clusters().Get("b").SilentSince; since.Before(at(lastBeat)) || since.After(at(seen+read-written)) {
			t.Fatalf("the silence counts from %s", since.Sub(start))
		}
	})
}

func TestTheRosterChangesOnlyWithNews(t *testing.T) {
	silent := func(m api.Member, seconds int) api.Member { m.SilentSeconds = &seconds; return m }
	restored := beat("a", 0)
	restored.RestoreFound = metav1.NewTime(at(10))
	for name, c := range map[string]struct {
		last, now []api.Member
		same      bool
	}{
		"a heartbeat":                {[]api.Member{beat("b", 0)}, []api.Member{beat("b", 30)}, true},
		"a longer silence":           {[]api.Member{silent(beat("b", 0), 90)}, []api.Member{silent(beat("b", 0), 120)}, true},
		"a silence":                  {[]api.Member{beat("b", 0)}, []api.Member{silent(beat("b", 0), 90)}, false},
		"another silence":            {[]api.Member{silent(beat("b", 0), 90)}, []api.Member{silent(beat("b", 200), 90)}, false},
		"the first after a restore":  {[]api.Member{restored, beat("b", 0)}, []api.Member{restored, beat("b", 30)}, false},
		"the second after a restore": {[]api.Member{restored, beat("b", 30)}, []api.Member{restored, beat("b", 60)}, true},
	} {
		if same := equality.Semantic.DeepEqual(membersOf(compose(c.now, c.last, false)), c.last); same != c.same {
			t.Errorf("%s: the same is %t", name, same)
		}
	}
}

func TestWhoFollowsTheRoster(t *testing.T) {
	fleetOf := func(count int, dead ...string) (fleet decision.Fleet) {
		for _, name := range strings.Split("abcdefghijklmnop"[:count], "") {
			fleet = append(fleet, decision.ClusterOf(beat(name, 0), slices.Contains(dead, name)))
		}
		return fleet
	}
	for name, c := range map[string]struct {
		fleet decision.Fleet
		age   time.Duration
		want  string
	}{
		"a small fleet":      {fleetOf(api.SmallFleet), 0, ""},
		"a large fleet":      {fleetOf(9), api.HeartbeatInterval + secondsWait, "cdefghi"},
		"a judge is dead":    {fleetOf(9, "a"), 0, "defghi"},
		"nobody renews it":   {fleetOf(9), trustTime + trustStep, "defghi"},
		"nor does the third": {fleetOf(9), trustTime + 2*trustStep, "fghi"},
	} {
		var got string
		for _, cluster := range c.fleet {
			if follows(cluster.Name, c.fleet, c.age) {
				got += cluster.Name
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

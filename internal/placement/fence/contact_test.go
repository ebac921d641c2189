package fence

import (
	"testing"
	"time"
)

func second(n int) time.Time { return time.Unix(int64(1_000_000+n), 0) }

func TestLostBetween(t *testing.T) {
	heard := map[string]time.Time{"a": second(100), "b": second(500)}
	for name, c := range map[string]struct {
		contact  Contact
		from, to int
		want     bool
	}{
		"two heartbeats missed":  {Contact{Heard: heard}, 100, 169, false},
		"lost just now":          {Contact{Heard: heard}, 169, 170, true},
		"counted once":           {Contact{Heard: heard}, 170, 400, false},
		"another workspace":      {Contact{Heard: heard}, 400, 600, true},
		"starting":               {Contact{}, 0, 19, false},
		"never heard":            {Contact{}, 19, 20, true},
		"never heard by one":     {Contact{Heard: heard, Incomplete: true}, 19, 20, true},
		"heard by all that know": {Contact{Heard: heard}, 19, 20, false},
	} {
		c.contact.Started = second(0)
		if got := c.contact.LostBetween(second(c.from), second(c.to)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestFenceDeadline(t *testing.T) {
	contact := Contact{Started: second(0), Heard: map[string]time.Time{"a": second(100)}}
	for name, c := range map[string]struct {
		origin string
		after  time.Duration
		now    int
		want   time.Time
		lost   bool
	}{
		"in contact":              {"a", 75 * time.Second, 130, second(175), false},
		"lost before it is due":   {"a", 75 * time.Second, 170, second(175), true},
		"unheard since the start": {"b", time.Hour, 5, second(20), true},
		"not fenced":              {"a", 0, 900, time.Time{}, false},
		"not fenced, and unheard": {"b", 0, 900, time.Time{}, false},
	} {
		if got, lost := contact.Deadline(c.origin, c.after, second(c.now)); !got.Equal(c.want) || lost != c.lost {
			t.Errorf("%s: got %s, %t, want %s, %t", name, got, lost, c.want, c.lost)
		}
	}
}

func TestHeardAtStart(t *testing.T) {
	now := second(0)
	for name, c := range map[string]struct{ heartbeat, want time.Time }{
		"recent":                   {second(-30), second(-30)},
		"by a clock that is ahead": {second(60), now},
		"old":                      {second(-3600), now.Add(startGrace - lostAfter)},
		"none":                     {time.Time{}, now.Add(startGrace - lostAfter)},
	} {
		if got := HeardAtStart(c.heartbeat, now); !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

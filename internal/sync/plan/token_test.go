package plan

import (
	"testing"
	"time"
)

func TestDecideOwn(t *testing.T) {
	for facts, want := range map[OwnFacts]Action{
		{}:                           Rest,
		{Needed: true}:               Sync,
		{Needed: true, Paused: true}: Sync,
		{Needed: true, Ending: true}: Rest,
		{Exists: true, InUse: true}:  Sync,
		{Exists: true}:               DeleteCopy,
		{Exists: true, Paused: true}: Sync,
		{Exists: true, InUse: true, Ending: true}: Rest,
	} {
		if got := DecideOwn(facts); got != want {
			t.Errorf("%+v: got %s, want %s", facts, got, want)
		}
	}
}

func TestUntilRenewal(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		facts TokenFacts
		want  time.Duration
	}{
		"good":                       {TokenFacts{Current: true, Intact: true, Due: now.Add(time.Hour)}, time.Hour},
		"due":                        {TokenFacts{Current: true, Intact: true, Due: now.Add(-time.Second)}, 0},
		"due at once, by this clock": {TokenFacts{Current: true, Intact: true, Due: now.Add(-time.Hour), Issued: now}, renewalPause},
		"of an earlier account":      {TokenFacts{Intact: true, Due: now.Add(time.Hour), Issued: now}, 0},
		"tampered with":              {TokenFacts{Current: true, Due: now.Add(time.Hour)}, 0},
	} {
		c.facts.Now = now
		if got := UntilRenewal(c.facts); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

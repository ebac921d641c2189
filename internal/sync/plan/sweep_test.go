package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestBrake(t *testing.T) {
	down := errors.New("kcp is down")
	for facts, want := range map[SweepFacts]string{
		{Unreadable: down}:                       "<nil>",
		{Orphans: 2, Limit: 2}:                   "<nil>",
		{Orphans: 3, Limit: 2}:                   "release-orphans=3",
		{Orphans: 3, Limit: 2, Released: 3}:      "<nil>",
		{Orphans: 4, Limit: 2, Released: 3}:      "release-orphans=4",
		{Orphans: 1, Limit: 2, Unreadable: down}: "kcp is down",
	} {
		if got := fmt.Sprint(Brake(facts)); !strings.HasSuffix(got, want) {
			t.Errorf("%+v: got %q, want it to end in %q", facts, got, want)
		}
	}
}

package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// peersOf reads names, each of which may have one state after a colon.
func peersOf(text string) (peers []placement.Peer) {
	for item := range strings.FieldsSeq(text) {
		name, state, _ := strings.Cut(item, ":")
		peers = append(peers, placement.Peer{
			Name: name, Alive: state != "dead", Current: state != "earlier", Working: state != "dead" && state != "paused", Takes: state == "" || state == "earlier",
		})
	}
	return peers
}

func TestOneWriteHoldsForAll(t *testing.T) {
	for name, c := range map[string]struct {
		peers, holders string
		waited         time.Duration
		want           string
	}{
		"alone":                                {want: "[m] 0s"},
		"the first":                            {peers: "x y", want: "[m x y] 0s"},
		"the second waits":                     {peers: "a x", want: "[] 500ms"},
		"the fourth waits longer":              {peers: "a b c", waited: 200 * time.Millisecond, want: "[] 800ms"},
		"the first has failed to":              {peers: "a x", waited: holdStep, want: "[m a x] 0s"},
		"it joins later":                       {peers: "a x", holders: "a x", want: "[m] 0s"},
		"those that would not start it":        {peers: "a:dead b:paused c:cordoned x", want: "[m x] 0s"},
		"an earlier release writes for itself": {peers: "a:earlier x:earlier", want: "[m] 0s"},
	} {
		s := Sharing{Target: "m", Holders: strings.Fields(c.holders), Peers: peersOf(c.peers), Waited: c.waited}
		if clusters, wait := s.Hold(); fmt.Sprint(clusters, wait) != c.want {
			t.Errorf("%s: got %v %s, want %s", name, clusters, wait, c.want)
		}
	}
}

func TestPartsInARelease(t *testing.T) {
	const later = "p q r s t u v w"
	for name, c := range map[string]struct {
		peers, holders string
		waited         time.Duration
		want           string
	}{
		"a few clusters":           {peers: "a x", holders: "a x", want: "LeaveAlone []"},
		"the first":                {peers: later, holders: "p w", want: "Collect [p w]"},
		"any other":                {peers: "a " + later, holders: "a p", want: "ReportGone [a p]"},
		"the first has left":       {peers: "a " + later, holders: "p", want: "Collect [p]"},
		"the first cannot":         {peers: "a:dead b:paused c:earlier " + later, holders: "a b c p", want: "Collect [p]"},
		"the last that can":        {peers: "a:dead " + later, holders: "a", want: "LeaveAlone []"},
		"the others take too long": {peers: "a " + later, holders: "a p", waited: releasePatience, want: "LeaveAlone []"},
	} {
		s := Sharing{Target: "m", Holders: strings.Fields("m " + c.holders), Peers: peersOf(c.peers), Waited: c.waited}
		if part, others, _ := s.Release(); fmt.Sprintf("%s %v", part, others) != c.want {
			t.Errorf("%s: got %s %v, want %s", name, part, others, c.want)
		}
	}
}

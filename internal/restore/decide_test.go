package restore

import (
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

func TestEvidence(t *testing.T) {
	recorded := Checkpoint{Number: 7, Version: 500}
	for name, c := range map[string]struct {
		shown, recorded Checkpoint
		seen            uint64
		want            string
	}{
		"at rest":                              {shown: recorded, recorded: recorded, seen: 500},
		"killed between its two writes":        {shown: Checkpoint{Number: 8, Version: 510}, recorded: recorded},
		"after an agent that kept no evidence": {shown: Checkpoint{Version: 10}},
		"the SyncTarget is new or replaced":    {shown: Checkpoint{Version: 600}, recorded: recorded},
		"it has paused already":                {shown: Checkpoint{Number: 8, Version: 90}, recorded: recorded},
		"restored":                             {shown: Checkpoint{Number: 6, Version: 490}, recorded: recorded, want: "checkpoint 6"},
		"restored, and busy since":             {shown: Checkpoint{Number: 6, Version: 9000}, recorded: recorded, want: "checkpoint 6"},
		"restored to before any checkpoint":    {shown: Checkpoint{Version: 10}, recorded: recorded, want: "checkpoint 0"},
		"only a heartbeat was lost":            {shown: recorded, recorded: recorded, seen: 520, want: "version 520"},
	} {
		if got := evidence(c.shown, c.recorded, c.seen); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAwaited(t *testing.T) {
	found := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	before, after := found.Add(-time.Hour), found.Add(time.Second)
	type cluster struct {
		Name                    string
		Heartbeat, RestoreFound time.Time
		Restored                bool
	}
	targetOf := func(c cluster) *api.SyncTarget {
		target := &api.SyncTarget{}
		target.Name, target.Status.LastHeartbeatTime.Time = c.Name, c.Heartbeat
		target.Annotations = map[string]string{api.AnnotationRestored: c.RestoreFound.Format(time.RFC3339)}
		if c.Restored {
			target.Annotations[api.AnnotationRestorePending] = "a sign"
		}
		return target
	}
	finder := cluster{Name: "east", RestoreFound: found, Heartbeat: found, Restored: true}
	for name, c := range map[string]struct {
		east, west cluster
		want       string
	}{
		"no restore":               {east: cluster{Name: "east"}, west: cluster{Heartbeat: before}},
		"it has looked since":      {east: finder, west: cluster{Heartbeat: after}},
		"it has never run":         {east: finder},
		"it is silent":             {east: finder, west: cluster{Heartbeat: before}, want: "has not reported"},
		"it spoke in that second":  {east: finder, west: cluster{Heartbeat: found}, want: "has not reported"},
		"only it has lost orders":  {east: cluster{Name: "east"}, west: cluster{Heartbeat: after, RestoreFound: found, Restored: true}, want: "set paused to false"},
		"it knows an earlier only": {east: finder, west: cluster{Heartbeat: before.Add(time.Minute), RestoreFound: before}, want: "has not reported"},
	} {
		c.west.Name = "west"
		if got := awaited("east", []api.Member{targetOf(c.east).Member(), targetOf(c.west).Member()}); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMisplaced(t *testing.T) {
	both := placement.Label{Set: true, Placement: "eu", Choice: "west,east"}
	for facts, want := range map[copyFacts]bool{
		{Label: placement.On("west")}:             true,
		{Label: both, Orphan: true}:               true,
		{Label: placement.On("west"), Held: true}: false,
		{Label: placement.On("east")}:             false,
		{Label: placement.On(""), Orphan: true}:   false,
		{Orphan: true}:                            false,
	} {
		if got := facts.misplaced("east"); got != want {
			t.Errorf("%+v: got %t", facts, got)
		}
	}
}

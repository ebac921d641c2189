package decision

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

func TestRefusal(t *testing.T) {
	for state, want := range map[string]string{
		"":              "",
		"earlier":       "",
		"dead":          "has no running agent",
		"dead draining": "has no running agent",
		"draining":      "is draining",
		"removing":      "is being removed",
		"paused":        "is paused",
		"unschedulable": "is unschedulable",
		"unready":       "is not ready",
		"claimless":     "does not sync " + kinds.Claims,
	} {
		if got := clusterOf("east " + state).Refusal([]string{kinds.Secrets, kinds.ConfigMaps, deployments, kinds.Claims}); got != want {
			t.Errorf("%q: got %q, want %q", state, got, want)
		}
	}
}

func TestClusterOf(t *testing.T) {
	ready := func(status metav1.ConditionStatus, reason string) []metav1.Condition {
		return []metav1.Condition{{Type: api.ConditionReady, Status: status, Reason: reason}}
	}
	var failing, stopped api.SyncTarget
	failing.Status.Conditions = ready(metav1.ConditionFalse, "")
	failing.Status.Placement = &api.TargetPlacement{Syncs: []string{deployments}}
	if c := ClusterOf(failing.Member(), false); c.Refusal([]string{deployments}) != "" || c.Refusal([]string{kinds.Claims}) == "" {
		t.Errorf("a cluster takes the resources that sync, and no others: got %+v", c)
	}
	stopped.Status.Conditions = ready(metav1.ConditionFalse, api.ReasonStopped)
	if ClusterOf(failing.Member(), true).Alive || ClusterOf(stopped.Member(), false).Alive {
		t.Error("an agent that is silent or has stopped counts as alive")
	}
}

func TestTheFirstLivingClusterSpeaks(t *testing.T) {
	for fleet, want := range map[string]struct{ speaks, leads bool }{
		"north, west":                {true, true},
		"east, north":                {false, false},
		"east dead, north":           {true, true},
		"east narrow, north":         {false, true},
		"central, north":             {true, false},
		"north dead, west":           {true, true},
		"central dead, east, north ": {false, false},
	} {
		f := fleetOf(fleet)
		if speaks, leads := f.Speaks("north", []string{"west", "north", "east"}), f.Leads("north"); speaks != want.speaks || leads != want.leads {
			t.Errorf("%s: north speaks %t and leads %t, want %+v", fleet, speaks, leads, want)
		}
	}
}

package placement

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
	var earlier, stopped api.SyncTarget
	earlier.Status.Conditions = ready(metav1.ConditionFalse, "")
	earlier.Status.Resources = []api.ResourceStatus{
		{Name: deployments, Conditions: ready(metav1.ConditionTrue, "")}, {Name: kinds.Claims, Conditions: ready(metav1.ConditionFalse, "")},
	}
	if c := ClusterOf(&earlier, true); !c.Earlier || c.TakesPart || c.Refusal([]string{deployments}) != "" || c.Refusal([]string{kinds.Claims}) == "" {
		t.Errorf("an earlier agent takes the resources that are ready, and no others: got %+v", c)
	}
	stopped.Status.Conditions = ready(metav1.ConditionFalse, api.ReasonStopped)
	if ClusterOf(&earlier, false).Alive || ClusterOf(&stopped, true).Alive {
		t.Error("an agent that is silent or has stopped counts as alive")
	}
}

func TestTheFirstLivingClusterSpeaks(t *testing.T) {
	for fleet, want := range map[string]struct{ speaks, leads bool }{
		"north, west":                {true, true},
		"east, north":                {false, false},
		"east dead, north":           {true, true},
		"east earlier, north":        {false, true},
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

func TestKeeper(t *testing.T) {
	f := fleetOf("east, north dead, west")
	f[0].Keeps, f[1].Keeps, f[2].Keeps = []string{"own"}, []string{"stale"}, []string{"shop"}
	for namespace, want := range map[string]string{"shop": "west", "own": "", "stale": "", "other": ""} {
		if got := f.Keeper(namespace, "east"); got != want {
			t.Errorf("%s: got %q, want %q", namespace, got, want)
		}
	}
}

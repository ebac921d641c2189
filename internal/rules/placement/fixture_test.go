package placement

import (
	"flag"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// These are defaults: -rapid.seed and -rapid.checks still explore further.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

const (
	deployments   = "deployments.apps"
	failoverAfter = 5 * time.Minute
)

// states are the ways in which a cluster can differ from a healthy one.
var states = map[string]func(*Cluster){
	"draining":      func(c *Cluster) { c.Draining = true },
	"removing":      func(c *Cluster) { c.Draining, c.Removing = true, true },
	"paused":        func(c *Cluster) { c.Paused = true },
	"unschedulable": func(c *Cluster) { c.Unschedulable = true },
	"unready":       func(c *Cluster) { c.Ready = false },
	"dead":          func(c *Cluster) { c.Alive, c.Silent = false, failoverAfter-time.Second },
	"lost":          func(c *Cluster) { c.Alive, c.Silent = false, failoverAfter },
	"starting":      func(c *Cluster) { c.TakesPart = false },
	"earlier":       func(c *Cluster) { c.TakesPart, c.Earlier = false, true },
	"bare":          func(c *Cluster) { c.Syncs = nil },
	"claimless":     func(c *Cluster) { c.Syncs = []string{deployments} },
	"foreign":       func(c *Cluster) { c.Labels = nil },
	"eastern":       func(c *Cluster) { c.Labels["region"] = "east" },
}

// clusterOf reads a name and some states, as "east draining". The cluster is in a region of its name.
func clusterOf(text string) *Cluster {
	words := strings.Fields(text)
	c := &Cluster{
		Name: words[0], Labels: map[string]string{"region": words[0]},
		Alive: true, Ready: true, TakesPart: true, Syncs: []string{deployments, kinds.Claims},
	}
	for _, state := range words[1:] {
		states[state](c)
	}
	return c
}

// fleetOf reads clusters between commas.
func fleetOf(text string) (f Fleet) {
	for item := range strings.SplitSeq(text, ",") {
		f = append(f, clusterOf(item))
	}
	return f
}

func region(name string, weight int) api.ClusterGroup {
	return api.ClusterGroup{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"region": name}}, Weight: weight}
}

// policyOf prefers east to west to north.
func policyOf(mode string, after time.Duration) *Policy {
	return NewPolicy(api.PlacementSpec{
		Mode: mode, FailoverAfter: metav1.Duration{Duration: after},
		Clusters: []api.ClusterGroup{region("east", 3), region("west", 2), region("north", 0)},
	})
}

func chosen(placed string) Label { return Label{Set: true, Placement: "eu", Choice: placed} }

func dataIn(clusters ...string) map[string]string {
	data := map[string]string{}
	for _, name := range clusters {
		data[name] = "the claim db"
	}
	return data
}

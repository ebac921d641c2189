package decision

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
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
	"removing":      func(c *Cluster) { c.Removing = true },
	"paused":        func(c *Cluster) { c.Paused = true },
	"unschedulable": func(c *Cluster) { c.Unschedulable = true },
	"unready":       func(c *Cluster) { c.Ready = false },
	"stopped":       func(c *Cluster) { c.Alive = false },
	"dead":          func(c *Cluster) { c.Alive, c.Stale, c.SilentSince = false, true, now.Add(time.Second-failoverAfter) },
	"lost":          func(c *Cluster) { c.Alive, c.Stale, c.SilentSince = false, true, now.Add(-failoverAfter) },
	"starting":      func(c *Cluster) { c.Starting, c.Syncs = true, []string{kinds.Claims} },
	"narrow":        func(c *Cluster) { c.TakesPart = false },
	"earlier":       func(c *Cluster) { c.Protocol = 0 },
	"growing":       func(c *Cluster) { c.Grows = true },
	"keeping":       func(c *Cluster) { c.Keeps = []string{"shop"} },
	"claimsonly":    func(c *Cluster) { c.Syncs = []string{kinds.Claims} },
	"jobsonly":      func(c *Cluster) { c.Syncs = []string{"jobs.batch"} },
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
		Protocol: api.Protocol, Alive: true, Ready: true, TakesPart: true, Syncs: []string{deployments, kinds.Claims},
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
	slices.SortFunc(f, func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) })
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

func chosen(placed string) marks.Label {
	return marks.Label{Set: true, Placement: "eu", Choice: placed}
}

func dataIn(clusters ...string) map[string]string {
	data := map[string]string{}
	for _, name := range clusters {
		data[name] = "the claim db"
	}
	return data
}

var (
	now              = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	east, west, both = []string{"east"}, []string{"west"}, []string{"east", "west"}
)

// world is one unit, as the agents of a fleet see it.
type world struct {
	policy *Policy
	fleet  Fleet
	unit   Unit
	now    time.Time
	// running are the clusters in which it has an unfinished Job.
	running []string
	// parts has what each cluster has of it.
	parts map[string][]Part
}

// facts are those of an agent that gets all that it needs, and has let the others' head start pass.
func (w *world) facts(agent string) Facts {
	f := Facts{Now: w.now, Self: w.fleet.Get(agent), Fleet: w.fleet, Policy: w.policy, Unit: w.unit, DeferringSince: w.now.Add(-headStart)}
	if f.Unit.Label.Placement != "" {
		f.Unit.Placed = f.Unit.Label.Choice
	}
	if f.Unit.Parts = w.parts[agent]; slices.Contains(w.running, agent) {
		f.Unit.Running = "jobs.batch/once"
	}
	if !f.Self.TakesPart {
		f.Fleet, f.Policy = nil, nil
	}
	return f
}

func (w *world) decide(agent string) Decision {
	f := w.facts(agent)
	f.Granted = Decide(f).Needs
	return Decide(f)
}

// agents returns the clusters whose agents run.
func (w *world) agents() (names []string) {
	for _, c := range w.fleet {
		if c.Alive {
			names = append(names, c.Name)
		}
	}
	return names
}

// write stores what a decision asks for.
func (w *world) write(d Decision) {
	if placed, changed := d.Annotations[api.AnnotationPlaced]; changed {
		if w.unit.Placed = placed; w.unit.Label.Placement != "" {
			w.unit.Label.Choice = placed
		}
	}
	if moves, changed := d.Annotations[api.AnnotationMoves]; changed {
		w.unit.Moves = marks.ParseMoves(moves)
	}
	if returns, changed := d.Annotations[api.AnnotationReturned]; changed {
		if w.unit.Returns = marks.ParseReturns(returns); w.unit.Label.Target != "" {
			stored := map[string]string{api.LabelTarget: cmp.Or(w.unit.Label.Instead, w.unit.Label.Target), api.AnnotationReturned: returns}
			w.unit.Label = marks.LabelFrom(func(key string) (string, bool) { return stored[key], stored[key] != "" })
		}
	}
}

// play lets the agents write, in the order of the fleet, until none has more to write. It returns what they wrote, and then their
// verdicts and Warnings. A silent agent looks alive, and does nothing.
func (w *world) play(silent ...string) string {
	var acts []string
	agents := slices.DeleteFunc(w.agents(), func(agent string) bool { return slices.Contains(silent, agent) })
	for range 20 {
		i := slices.IndexFunc(agents, func(agent string) bool { return w.decide(agent).Annotations != nil })
		if i < 0 {
			break
		}
		d := w.decide(agents[i])
		acts = append(acts, agents[i]+" "+describe(d))
		w.write(d)
	}
	for _, agent := range agents {
		switch d := w.decide(agent); {
		case d.Verdict.Release:
			acts = append(acts, agent+" stops")
		case d.Verdict.Pin != Pin{}:
			acts = append(acts, agent+" pins "+d.Verdict.Pin.Reason)
		case d.Warning != Warning{}:
			acts = append(acts, agent+" warns "+d.Warning.Reason)
		}
	}
	return strings.Join(acts, ", ")
}

func describe(d Decision) string {
	var words []string
	if text, changed := d.Annotations[api.AnnotationMoves]; changed && text == "" {
		words = append(words, "forgets the move")
	} else if changed {
		move := marks.ParseMoves(text)[0]
		if !move.LetGo.IsZero() {
			return "has let go"
		}
		words = append(words, strings.TrimSpace(fmt.Sprintf("%s>%s %s", move.Phase, move.To, move.Refusal)))
		if move.Overlap {
			words[0] += " overlapping"
		}
	}
	if placed, changed := d.Annotations[api.AnnotationPlaced]; changed {
		words = append(words, "writes "+cmp.Or(placed, "no choice"))
	}
	if returns, changed := d.Annotations[api.AnnotationReturned]; changed {
		words = append(words, map[bool]string{true: "returns", false: "forgets the return"}[returns != ""])
	}
	return strings.Join(words, " and ")
}

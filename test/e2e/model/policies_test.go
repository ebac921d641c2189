package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file has the workspace's Placements, and the operations that change them.

// failoverAfter is the least that the schema allows.
const failoverAfter = 2 * time.Minute

// labelName is on each SyncTarget, with that target's name.
const labelName = "model.test/name"

// policy is a Placement's spec. The zero policy is that of a Placement which does not exist.
type policy struct {
	mode            string
	groups          []group
	failover, fence bool
	// staged puts the canary first, and north second.
	neverOverlaps, staged bool
}

// group is one rank in a policy's order of preference.
type group struct {
	targets []string
	weight  int
}

var (
	fullGroups = []group{{[]string{north}, 2}, {[]string{east, west}, 1}}
	allGroups  = []group{{[]string{north}, 2}, {[]string{east, west, south}, 1}}
)

// policies are the Placements as they are first made. No operation changes failover or fence.
var policies = map[string]policy{
	"@one":            {mode: api.ModeOne, groups: fullGroups},
	"@each":           {mode: api.ModeEach, groups: allGroups},
	"@split":          {mode: api.ModeSplit, groups: allGroups},
	"@failover":       {mode: api.ModeOne, groups: fullGroups, failover: true},
	"@fenced":         {mode: api.ModeOne, groups: fullGroups, failover: true, fence: true},
	"@split-failover": {mode: api.ModeSplit, groups: allGroups, failover: true},
	"@never":          {mode: api.ModeOne, groups: fullGroups, neverOverlaps: true},
	"@staged":         {mode: api.ModeEach, groups: allGroups, staged: true},
	"@moving":         {mode: api.ModeOne, groups: fullGroups},
	"@edited":         {mode: api.ModeSplit, groups: allGroups},
	"@edited-too":     {mode: api.ModeOne, groups: fullGroups},
}

// editedPlacements are the only ones that the operations change. An edit excuses much for as long as an agent may not have
// heard of it, so the rules keep their full force for the other Placements.
var editedPlacements = []string{"@edited", "@edited-too"}

func (p policy) exists() bool { return p.mode != "" }

// weight is zero for a target that the policy does not select.
func (p policy) weight(target string) int {
	for _, g := range p.groups {
		if slices.Contains(g.targets, target) {
			return g.weight
		}
	}
	return 0
}

// ousts reports whether a chosen cluster may have to leave a unit: it is not selected, or is one of several under One.
func (p policy) ousts(target string, chosen place) bool {
	return p.exists() && (p.weight(target) == 0 || p.mode == api.ModeOne && chosen.several())
}

func (p policy) spec() string {
	var groups []string
	for _, g := range p.groups {
		groups = append(groups, fmt.Sprintf(`{selector: {matchExpressions: [{key: %s, operator: In, values: [%s]}]}, weight: %d}`,
			labelName, strings.Join(g.targets, ", "), g.weight))
	}
	spec := fmt.Sprintf(`mode: %s, clusters: [%s]`, p.mode, strings.Join(groups, ", "))
	if p.failover {
		spec += fmt.Sprintf(`, failoverAfter: %s, fence: %t`, failoverAfter, p.fence)
	}
	if p.neverOverlaps {
		spec += ", overlap: Never"
	}
	if p.staged {
		spec += fmt.Sprintf(`, rollout: {stages: [{selector: {matchLabels: {%[1]s: %s}}}, {selector: {matchLabels: {%[1]s: %[3]s}}, soak: 1s}]}`, labelName, canary, north)
	}
	return "spec: {" + spec + "}"
}

// setPolicy makes, edits or deletes a Placement.
func (w *world) setPolicy(label string, p policy) error {
	where := slot{kind: placements, name: strings.TrimPrefix(label, placementMark)}
	var before policy
	w.ledger.with(func() {
		before = w.ledger.policy(label)
		w.ledger.policies[label] = append(w.ledger.policies[label], period[policy]{value: p})
	})
	defer w.ledger.with(func() { w.ledger.policies[label].endPrevious() })
	w.note("%s becomes %v", label, p)
	switch {
	case !p.exists():
		return w.up.delete(where, metav1.Preconditions{})
	case before.exists():
		return w.up.patch(where, "{"+p.spec()+"}")
	}
	return w.up.create(where, fmt.Sprintf(`{apiVersion: %s, kind: Placement, metadata: {name: %s}, %s}`, api.GroupVersion, where.name, p.spec()))
}

// policy returns the spec that was ordered last for a label's Placement.
func (l *ledger) policy(label string) policy {
	if history := l.policies[label]; len(history) > 0 {
		return history.last()
	}
	return policy{}
}

// recentPolicies returns each spec of a label's Placement on which an agent may still act.
func (l *ledger) recentPolicies(label string) []policy {
	since := time.Now()
	if l.outage.within(staleness, since) {
		since = l.outage.began
	}
	if p := l.partition; p.silence(p.target, time.Now().Add(-staleness)) > 0 && p.target != "" && p.began.Before(since) {
		since = p.began
	}
	return slices.DeleteFunc(l.policies[label].since(since.Add(-staleness)), func(p policy) bool { return !p.exists() })
}

// onPolicy turns a change to an existing Placement into an operation.
func onPolicy(change func(*rand.Rand, policy) policy) func(step) error {
	return func(s step) error {
		label := pick(s.random, editedPlacements...)
		p := s.ledger.policy(label)
		if !p.exists() {
			return errMoot
		}
		return s.setPolicy(label, change(s.random, p))
	}
}

func withOtherMode(random *rand.Rand, p policy) policy {
	p.mode = pick(random, slices.DeleteFunc([]string{api.ModeOne, api.ModeEach, api.ModeSplit}, func(mode string) bool { return mode == p.mode })...)
	return p
}

// withOtherClusters always selects a cluster that syncs every kind, and prefers those to south.
func withOtherClusters(random *rand.Rand, p policy) policy {
	p.groups = nil
	for _, i := range random.Perm(len(fullTargets))[:1+random.IntN(len(fullTargets))] {
		p.groups = append(p.groups, group{[]string{fullTargets[i]}, 1})
	}
	if random.IntN(2) == 0 {
		p.groups = append(p.groups, group{[]string{south}, 1})
	}
	return p
}

func withOtherWeights(random *rand.Rand, p policy) policy {
	p.groups = slices.Clone(p.groups)
	for i := range p.groups {
		p.groups[i].weight = 1 + random.IntN(3)
	}
	return p
}

func deleted(*rand.Rand, policy) policy { return policy{} }

func (s step) remakePlacement() error {
	label := pick(s.random, editedPlacements...)
	if s.ledger.policy(label).exists() {
		return errMoot
	}
	return s.setPolicy(label, withOtherClusters(s.random, withOtherMode(s.random, policy{})))
}

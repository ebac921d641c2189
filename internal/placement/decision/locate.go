package decision

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Object is what the place of one original rests on.
type Object struct {
	// Self is the name of this agent's cluster.
	Self   string
	Paused bool
	Fleet  Fleet

	Resource, Namespace string
	Kind                kinds.Kind
	Holders             []string
	// Running says that this cluster has a copy of it, which is not being deleted.
	Running bool
	// Single says that it runs in only one cluster of several, and Anchor is the cluster that has its data.
	Single bool
	Anchor string
	// FollowsWorkload says that it is a claim which a workload with a label of its own names. It is then no part of its Namespace's unit.
	FollowsWorkload bool
	// Overlaps says that it may run in two clusters at once.
	Overlaps bool
	// Unfinished says that it is a Pod or Job which has started and has not finished.
	Unfinished bool

	// Label is the one that counts. Own says that it is the object's own, which makes the object a unit.
	Label marks.Label
	Own   bool
	// Last is the latest choice that a Placement has made for it or its Namespace. Erased says that only the copy still has that.
	Last   marks.Placed
	Erased bool
	// NamespaceStays says that its Namespace has just lost its label, and is about to be marked as staying here.
	NamespaceStays bool
	// Moves and Verdict are the unit's. Verdict is nil until the unit has been decided under this Label.
	Moves   marks.Moves
	Verdict *Verdict
	// Returned says that the unit has come back to this cluster, or is about to, after a move that failed.
	Returned bool
	// Policy is the unit's Placement, or nil.
	Policy *Policy
}

// Locate says where an object is to run. If that depends on a Verdict which is missing, known is false.
func Locate(o Object) (_ marks.Location, known bool) {
	switch {
	case o.stripped():
		return o.keep(), true
	case slices.Contains(o.leavers(), o.Self):
		return o.linger(), true
	case !o.Label.Includes(o.Self):
		stays, known := o.stays()
		if stays {
			return o.keep(), true
		}
		return marks.Location{Label: o.Label}, known
	case o.awaitsShares():
		return o.keep(), true
	}
	if keeper := o.keeper(); keeper != "" {
		return marks.Location{Label: marks.On(keeper)}, true
	}
	location := marks.Location{Label: o.Label}
	if o.Label.Choice != "" && o.Kind.Role != kinds.Dependency {
		location = o.share(o.Label, o.Label.Placed())
		location.Chosen = true
	} else if o.Label.Choice != "" {
		location.Peers = o.peers(o.Label.Placed())
	}
	location.Accepted = slices.ContainsFunc(o.Moves, func(m marks.Move) bool { return m.To == o.Self && m.UnderWay() }) || o.Returned
	// What runs once does not fail over, and under Each no other cluster starts anything in this one's place.
	if o.Policy.FenceAfter() == 0 || len(o.Kind.PodSpecs) == 0 || o.Kind.RunOnce || location.Peers != nil && !location.Placed.Splits() {
		return location, true
	}
	if o.Verdict != nil {
		location.FenceAfter = o.Verdict.FenceAfter
	}
	return location, o.Verdict != nil
}

func (o Object) held() bool { return slices.Contains(o.Holders, o.Self) }

func (o Object) started(from string) bool { return o.Moves.From(from).UnderWay() }

// stripped reports whether the object runs here, and has lost its label or all that says where it runs, as by kubectl replace.
// That is no order to stop. An object that is labelled for another place is held again, and then leaves like any other.
func (o Object) stripped() bool {
	label := o.Label
	switch {
	case o.Kind.Role != kinds.Workload: // It may have come only because a workload named it.
		return !label.Set && o.held() && o.NamespaceStays
	case !label.Set || label.Removed() && !label.Includes(o.Self):
		return (o.held() || o.Running) && !slices.Contains(o.Last.Lost, o.Self)
	}
	return o.Running && !o.held() && !label.Includes(o.Self) && (label.Unchosen() || len(o.Holders) == 0)
}

// stays reports whether the object remains here, or comes here, although its label names other clusters.
func (o Object) stays() (stays, known bool) {
	switch {
	case !o.Label.Somewhere() || o.Paused:
		return false, true
	case len(o.Holders) == 0: // A Namespace that is pinned here stays whole.
		return !o.Own && o.Verdict != nil && o.Verdict.Pin != Pin{}, true
	case !o.held() || o.FollowsWorkload:
		return false, true
	case o.Label.Placement != "" && slices.ContainsFunc(o.Holders, o.Label.Includes): // A chosen cluster runs it already.
		return false, true
	case o.Unfinished: // No other cluster would run it.
		return true, true
	case o.Verdict == nil:
		return false, false
	}
	return !o.Verdict.Release, true
}

// awaitsShares reports whether a target label names this cluster out of several that ran the object, and another has yet to start
// leaving. Until then, each keeps its share.
func (o Object) awaitsShares() bool {
	return o.Label.Target != "" && o.held() && o.Last.Has(o.Self) && slices.ContainsFunc(o.Holders, func(other string) bool {
		return other != o.Self && o.Last.Has(other) && o.Fleet.Alive(other) && !o.started(other)
	})
}

// keeper returns the living cluster in which the object's Namespace is pinned. What is new goes there, and not here.
func (o Object) keeper() string {
	if o.Own || o.held() {
		return ""
	}
	for _, c := range o.Fleet {
		if c.Name != o.Self && c.Alive && slices.Contains(c.Keeps, o.Namespace) && !o.started(c.Name) {
			return c.Name
		}
	}
	return ""
}

// keep locates an object that stays here against its label. Where several clusters hold it, they keep the weights that they had.
func (o Object) keep() marks.Location {
	names := o.Holders
	unheld := o.Running && !o.held()
	switch {
	case o.Last.Has(o.Self) && (unheld || o.Erased && (!o.Label.Set || o.Label.Unchosen())):
		// It was replaced, and the others' finalizers are about to come back.
		names = slices.DeleteFunc(o.Last.Names(), func(name string) bool { return o.Fleet != nil && o.Fleet.Get(name) == nil })
	case unheld:
		names = append(slices.Clone(names), o.Self)
	}
	placed := o.Last.Only(names)
	if o.Kind.Autoscales && o.Last.Splits() {
		return refusedAutoscaler
	} else if len(placed.Members) < 2 || !placed.Has(o.Self) {
		return marks.Location{Label: marks.On(o.Self), Choice: o.recorded(placed)}
	}
	return o.share(marks.On(o.Self), placed)
}

var refusedAutoscaler = marks.Location{Label: marks.On(""), Refusal: marks.SplitAutoscaler}

// share locates an object among the chosen clusters. Only those count that hold it or sync its kind.
func (o Object) share(label marks.Label, chosen marks.Placed) marks.Location {
	if o.Kind.Autoscales && chosen.Splits() {
		return refusedAutoscaler
	}
	location := marks.Location{Label: label, Placed: chosen, Choice: o.recorded(chosen)}
	leavers := slices.DeleteFunc(o.leavers(), chosen.Has)
	if len(chosen.Members) == 1 && len(leavers) == 0 {
		return location
	}
	location.Placed.Members = slices.DeleteFunc(slices.Clone(chosen.Members), func(m marks.Member) bool {
		return m.Name != o.Self && !slices.Contains(o.Holders, m.Name) && o.Fleet != nil && !o.Fleet.Get(m.Name).syncs(o.Resource)
	})
	if o.Single {
		// One that holds it comes first, and of several the one with its data: it ran in all until it named a claim.
		preferred := append(slices.Clone(o.Holders), o.Anchor)
		if slices.Contains(o.Holders, o.Anchor) {
			preferred = slices.Insert(preferred, 0, o.Anchor)
		}
		location.Label, location.Placed.Members = marks.On(location.Placed.Primary(preferred...)), nil
		return location
	}
	together := location.Placed.Only(append(location.Placed.Names(), leavers...))
	location.Peers = o.peers(together)
	location.Gradual = chosen.Splits() && o.Overlaps && (len(leavers) > 0 || o.Policy.allowsOverlap(o.Fleet, together.Names()...))
	compare, first := o.Fleet.Precedence(o.Policy, o.Moves, o.Holders), o.Self
	for i, peer := range location.Peers {
		if peer.Alive && compare(peer.Name, first) < 0 && slices.Contains(o.Holders, peer.Name) {
			location.Speaker, first = &location.Peers[i], peer.Name
		}
	}
	return location
}

// peers describes the other clusters of a choice.
func (o Object) peers(chosen marks.Placed) (peers []marks.Peer) {
	for _, m := range chosen.Members {
		if m.Name == o.Self {
			continue
		}
		peer := marks.Peer{Name: m.Name, Arriving: arriving(o.Moves, m.Name)}
		if c := o.Fleet.Get(m.Name); c != nil {
			peer.Alive, peer.Current, peer.Working = c.Alive, c.Protocol >= api.ProtocolFleet, c.Alive && !c.Paused
			// Every agent syncs ConfigMaps, but only one that lists them takes those that go by their Namespace's label.
			peer.Takes = c.Refusal([]string{o.Resource}) == "" && (o.Own || slices.Contains(c.Syncs, o.Resource))
		}
		peers = append(peers, peer)
	}
	return peers
}

// recorded returns the text of a choice for the copy, unless the copy's being there says as much.
func (o Object) recorded(placed marks.Placed) string {
	if o.Kind.Role != kinds.Workload || o.Kind.RunOnce || !placed.Has(o.Self) || len(placed.Members)+len(placed.Lost) < 2 {
		return ""
	}
	return placed.String()
}

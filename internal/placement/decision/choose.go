package decision

import (
	"cmp"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// headStart is how long an agent leaves a first choice to one that is preferred, or that sees more kinds.
const headStart = 2 * time.Second

// joinTime is how long a first choice waits for the agent of a cluster that onboard has just added to the workspace.
const joinTime = 30 * time.Second

// chooser works out the clusters of a unit that names a Placement.
type chooser struct {
	*decider
	choice marks.Placed
	// candidates qualify and may be chosen, the best first. joined have just been chosen.
	candidates, joined []string
	// failedOver have just been taken out for their silence, and left says that this cluster has taken itself out.
	failedOver []string
	left       bool
}

// choose keeps a choice until its cluster drains, is lost, or no longer matches. A cluster that joins writes that itself, which
// shows that its agent runs. Only a cluster itself knows what would stop there, so only it takes itself out, unless it is lost.
func (d *decider) choose() {
	u := d.Unit
	first := len(u.Label.Placed().Members) == 0 && len(u.Holders) == 0
	if u.Label.Placement == "" || !d.chooses() || first && u.Started {
		return
	}
	c := &chooser{decider: d}
	if first && d.Policy != nil && c.awaitsJoining() {
		return
	}
	c.keep()
	if d.Policy != nil {
		c.findCandidates()
		c.replaceUnfit()
		c.failOver()
		c.leave()
		if first && u.RunOnce && len(c.candidates) > 0 && !c.takeByRoom() {
			c.tellWaiting("no cluster that qualifies has room for it now")
			return
		}
		c.join()
		c.weigh()
	}
	switch {
	case len(c.choice.Members) == 0:
		c.tellWaiting(c.whyWaiting())
	case c.choice.String() == u.Label.Choice || !c.writes():
	case first && c.othersSeeMore() && c.defers():
	default:
		d.placed, d.FailedOver = c.choice.String(), c.failedOver
		if len(u.Holders) > 0 {
			d.Confirm = slices.DeleteFunc(slices.Concat(c.failedOver, c.choice.Names()), func(name string) bool { return name == d.me })
		}
	}
}

// awaitsJoining keeps the agent that is first in a new workspace from taking everything, whatever the Placement prefers.
func (c *chooser) awaitsJoining() bool {
	return slices.ContainsFunc(c.Fleet, func(other *Cluster) bool {
		return !other.Joined.IsZero() && other.TakesNew() && !other.Paused && c.Policy.Selects(other) && !c.elapsed(other.Joined, joinTime)
	})
}

// keep starts from the last choice, or without one from where the unit runs. It forgets clusters that have gone and let go.
func (c *chooser) keep() {
	before := c.Unit.Label.Placed()
	c.choice.Lost = slices.DeleteFunc(before.Lost, func(name string) bool { return !c.Unit.HeldBy(name) })
	c.choice.Members = slices.DeleteFunc(before.Members, func(m marks.Member) bool { return c.Fleet.Get(m.Name) == nil && !c.Unit.HeldBy(m.Name) })
	if len(c.choice.Members) > 0 {
		return
	}
	for _, name := range slices.Sorted(slices.Values(c.Unit.Holders)) {
		if c.Fleet.Get(name) != nil && !slices.Contains(c.choice.Lost, name) {
			c.choice.Members = append(c.choice.Members, marks.Member{Name: name})
		}
	}
}

// single reports whether the unit is to run in one cluster only.
func (c *chooser) single() bool { return c.Policy.Mode == api.ModeOne || c.Unit.RunOnce }

func (c *chooser) findCandidates() {
	for _, cluster := range c.Policy.Candidates(c.Unit, c.Fleet) {
		switch name := cluster.Name; {
		case slices.Contains(c.choice.Lost, name):
		case name == c.Unit.Anchor:
			c.candidates = slices.Insert(c.candidates, 0, name)
		case c.Unit.Anchor == "" || !c.single():
			c.candidates = append(c.candidates, name)
		}
	}
}

func (c *chooser) remove(name string) {
	c.choice.Members = slices.DeleteFunc(c.choice.Members, func(m marks.Member) bool { return m.Name == name })
}

// replaceUnfit undoes a choice that was made for an empty Namespace, when the first objects turn out to be of a kind that the
// chosen cluster does not sync. This agent must see every kind that the other does, or the two would undo each other's choices.
func (c *chooser) replaceUnfit() {
	if !c.single() || len(c.Unit.Holders) > 0 || c.unsyncedKind(c.choice) == "" || !slices.Contains(c.candidates, c.me) {
		return
	}
	if !slices.ContainsFunc(c.choice.Names(), func(name string) bool { return c.Fleet.Get(name).syncsMoreThan(c.Self) }) {
		c.choice.Members = nil
	}
}

// leave takes this cluster out if it drains, no longer matches, or is one too many, once another has accepted the unit.
func (c *chooser) leave() {
	if !c.choice.Has(c.me) || !c.Self.Draining && !c.Self.Removing && c.Policy.Selects(c.Self) && !c.surplus() {
		return
	}
	to, nowhere := c.successor()
	switch pin := c.pin(nowhere); {
	case c.Self.Removing:
		c.left = to != ""
	case pin != Pin{}:
		c.Verdict.Pin = pin
	case !c.Unit.HeldBy(c.me):
		c.left = true // Nothing stops, so nothing needs to be accepted.
	case c.moves.From(c.me).From != "" || c.granted(NeedsTurn):
		c.left = c.handOver(to)
	}
	if c.left {
		c.remove(c.me)
		c.candidates = slices.Insert(c.candidates, 0, to)
	}
}

// surplus reports whether another of several clusters is the one to keep: the first with data, or else the first that qualifies.
func (c *chooser) surplus() bool {
	withData := slices.DeleteFunc(c.choice.Names(), func(name string) bool { return c.Unit.Data[name] == "" })
	qualified := slices.DeleteFunc(c.choice.Names(), func(name string) bool { return !slices.Contains(c.candidates, name) })
	return c.single() && c.choice.Primary(append(withData, qualified...)...) != c.me
}

// successor returns a cluster that qualifies and is to be chosen once this one has left, or else why there is none. That is the
// best, and after a refusal the next.
func (c *chooser) successor() (name, nowhere string) {
	noneJoins := c.single() && len(c.choice.Members) > 1
	options := slices.DeleteFunc(slices.Clone(c.candidates), func(name string) bool { return name == c.me || noneJoins && !c.choice.Has(name) })
	if len(options) == 0 {
		return "", "no other cluster qualifies: " + c.causes()
	}
	move := c.moves.From(c.me)
	i := slices.Index(options, move.To)
	switch {
	case i < 0 || move.UnderWay():
		i = 0
	case move.Refusal == "":
	case i+1 < len(options) || c.elapsed(move.Since, roundTime):
		i = (i + 1) % len(options)
	}
	return options[i], ""
}

// takeByRoom replaces the order of preference for a Pod or Job: any cluster that qualifies may take it, once it has room.
// A preferred cluster that has reported room gets a head start.
func (c *chooser) takeByRoom() (taken bool) {
	if !slices.Contains(c.candidates, c.me) || c.Unit.NamesClaims && c.candidates[0] != c.me {
		return false
	}
	preferred := func(name string) bool {
		return slices.Contains(c.Unit.Roomy, name) && c.Policy.rank(c.Fleet.Get(name)) < c.Policy.rank(c.Self)
	}
	if !c.Unit.NamesClaims && slices.ContainsFunc(c.candidates, preferred) && c.defers() {
		return false
	}
	if !c.growsForIt() && !c.granted(NeedsRoom) {
		return false
	}
	c.candidates = []string{c.me}
	return true
}

// growsForIt reports whether this cluster takes a Pod or Job without having room, since it adds nodes for pending Pods.
// The head start is for the clusters that have room, which may include this one.
func (c *chooser) growsForIt() bool {
	first := slices.IndexFunc(c.candidates, func(name string) bool { return c.Fleet.Get(name).Grows })
	return first >= 0 && c.candidates[first] == c.me && !c.defers()
}

// join lets no cluster take a share of replicas that the stages would keep it from running, unless it takes another's place.
func (c *chooser) join() {
	if c.Unit.RollingOut && c.Policy.Staged() && c.choice.Splits() && !c.left && len(c.failedOver) == 0 {
		return
	}
	for _, name := range c.candidates {
		if !c.choice.Has(name) && (!c.left || name != c.me) && (!c.single() || len(c.choice.Members) == 0) {
			c.choice.Members = append(c.choice.Members, marks.Member{Name: name})
			c.joined = append(c.joined, name)
		}
	}
}

// weigh leaves a split as it is while it shrinks to One, or each cluster would run all replicas meanwhile.
func (c *chooser) weigh() {
	for i, m := range c.choice.Members {
		switch cluster := c.Fleet.Get(m.Name); {
		case c.Policy.Mode == api.ModeEach || c.single() && len(c.choice.Members) == 1:
			m.Weight = 0
		case c.single():
		case cluster != nil && c.Policy.Selects(cluster):
			m.Weight = max(c.Policy.Clusters[c.Policy.rank(cluster)].Weight, 1)
		default:
			m.Weight = max(m.Weight, 1)
		}
		c.choice.Members[i] = m
	}
}

// writes reports whether it falls to this agent to store a new choice. The writer is the cluster that leaves, or else the first
// that joins, or else the first member that can. If that cannot see the data of a lost cluster, any agent that can may write.
func (c *chooser) writes() bool {
	if c.left {
		return true
	}
	able := slices.DeleteFunc(slices.Sorted(slices.Values(c.choice.Names())), func(name string) bool {
		cluster := c.Fleet.Get(name)
		return cluster == nil || !cluster.Alive || !cluster.TakesPart || cluster.Paused
	})
	writer := cmp.Or(slices.Concat(c.joined, able)...)
	return writer == c.me || slices.ContainsFunc(c.failedOver, func(lost string) bool { return !c.Fleet.Get(writer).seesDataOf(c.Fleet.Get(lost)) })
}

// othersSeeMore reports whether a cluster that qualifies syncs kinds which this agent cannot see in a Namespace.
func (c *chooser) othersSeeMore() bool {
	return c.Unit.Namespace && slices.ContainsFunc(c.candidates, func(name string) bool { return c.Fleet.Get(name).syncsMoreThan(c.Self) })
}

// defers reports whether the others' head start still lasts.
func (c *chooser) defers() bool {
	c.Defers = true
	return !c.elapsed(cmp.Or(c.DeferringSince, c.Now), headStart)
}

func (c *chooser) tellWaiting(cause string) {
	if c.Fleet.Leads(c.me) {
		c.Warning = Warning{Reason: api.ReasonNotPlaced, Message: "it waits, since " + cause}
	}
}

func (c *chooser) whyWaiting() string {
	if c.Policy == nil {
		return "there is no Placement " + c.Unit.Label.Placement
	}
	return "no cluster qualifies: " + c.causes()
}

func (c *chooser) causes() string {
	causes := c.Policy.Explain(c.Fleet, c.Unit.Resources)
	if c.Unit.Anchor != "" && c.single() {
		return "it must go to its data in " + c.Unit.Anchor + ", and " + cmp.Or(causes, "that has no SyncTarget")
	}
	return cmp.Or(causes, "there is no other")
}

package placement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// Placed is a Placement's choice, as its annotation holds it: "east", "east,west", "east=2,west=1" or "west;lost=east".
// It has all that agents need to carry it out, so it outlasts the Placement.
type Placed struct {
	// Members are in the order in which they were chosen.
	Members []Member
	// Lost are the clusters that were failed over from, and have yet to let go.
	Lost []string
}

// Member is one chosen cluster. It has a Weight only under Split.
type Member struct {
	Name   string
	Weight int
}

const (
	lostMark  = ";lost="
	maxWeight = 1000
)

// ParsePlaced leaves out what it cannot read, since users can write the annotation too.
func ParsePlaced(text string) (p Placed) {
	members, lost, _ := strings.Cut(text, lostMark)
	isComma := func(r rune) bool { return r == ',' }
	for item := range strings.FieldsFuncSeq(members, isComma) {
		name, number, _ := strings.Cut(strings.TrimSpace(item), "=")
		weight, _ := strconv.Atoi(number)
		if name != "" && !p.Has(name) {
			p.Members = append(p.Members, Member{name, min(max(weight, 0), maxWeight)})
		}
	}
	p.Lost = slices.Collect(strings.FieldsFuncSeq(lost, isComma))
	return p
}

func (p Placed) String() string {
	items := p.Names()
	for i, m := range p.Members {
		if m.Weight > 0 {
			items[i] += "=" + strconv.Itoa(m.Weight)
		}
	}
	if len(p.Lost) == 0 {
		return strings.Join(items, ",")
	}
	return strings.Join(items, ",") + lostMark + strings.Join(p.Lost, ",")
}

// Names returns those of the members.
func (p Placed) Names() []string {
	names := make([]string, len(p.Members))
	for i, m := range p.Members {
		names[i] = m.Name
	}
	return names
}

// Has reports whether a target is a member.
func (p Placed) Has(target string) bool {
	return slices.ContainsFunc(p.Members, func(m Member) bool { return m.Name == target })
}

// Splits reports whether replicas are shared out.
func (p Placed) Splits() bool {
	return slices.ContainsFunc(p.Members, func(m Member) bool { return m.Weight > 0 })
}

// Only returns the choice narrowed to some clusters, which keep their weights. A lost cluster stays lost.
func (p Placed) Only(names []string) (only Placed) {
	for _, m := range p.Members {
		if slices.Contains(names, m.Name) {
			only.Members = append(only.Members, m)
		}
	}
	for _, name := range names {
		if slices.Contains(p.Lost, name) {
			only.Lost = append(only.Lost, name)
		} else if !p.Has(name) {
			only.Members = append(only.Members, Member{Name: name})
		}
	}
	return only
}

// Primary returns the one member that gets what cannot be shared: the first of the preferred clusters that is a member, or else the first member.
func (p Placed) Primary(preferred ...string) string {
	for _, name := range preferred {
		if p.Has(name) {
			return name
		}
	}
	return p.Members[0].Name
}

// Share returns a member's part of some replicas, by the method of Sainte-Laguë: each replica goes to the member with the
// highest weight/(2*share+1). So a member that joins only takes from others, one that leaves only gives, and one more
// replica changes one share. The key breaks ties, so that single replicas do not all go to one cluster.
func (p Placed) Share(replicas int64, key, target string) int64 {
	return p.shares(replicas, key)[target]
}

// Keep returns how many replicas a cluster runs that has more than its share. It gives one up for each that becomes ready in another
// member's share. spare is the most that it may keep, and readyIn gives that of another cluster.
//
// Every cluster with a surplus makes up for all that is missing, so none has to know what the others keep.
func (p Placed) Keep(replicas int64, key, target string, spare int64, readyIn func(cluster string) int64) int64 {
	shares := p.shares(replicas, key)
	needed := shares[target]
	for name, share := range shares {
		if name != target {
			needed += max(share-readyIn(name), 0)
		}
	}
	return max(shares[target], min(needed, spare))
}

func (p Placed) shares(replicas int64, key string) map[string]int64 {
	type part struct {
		Member
		tie   string
		share int64
	}
	var total, given int64
	parts := make([]*part, len(p.Members))
	for i, m := range p.Members {
		parts[i] = &part{Member: Member{m.Name, max(m.Weight, 1)}, tie: origin.Digest(key, m.Name)}
		total += int64(parts[i].Weight)
	}
	// Each round of as many replicas as all weights gives each member its weight.
	for _, part := range parts {
		part.share = replicas / total * int64(part.Weight)
		given += part.share
	}
	for ; given < replicas; given++ {
		slices.MinFunc(parts, func(a, b *part) int {
			return cmp.Or(cmp.Compare((2*a.share+1)*int64(b.Weight), (2*b.share+1)*int64(a.Weight)), cmp.Compare(a.tie, b.tie))
		}).share++
	}
	shares := make(map[string]int64, len(parts))
	for _, part := range parts {
		shares[part.Name] = part.share
	}
	return shares
}

package stages

import (
	"maps"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// Revision is the state of a unit as one agent sees it, written as RESOURCE=DIGEST,RESOURCE=DIGEST. Each resource has a digest of its
// own, since clusters may sync different kinds.
type Revision string

// NewRevision takes, by resource and name, the digests of a unit's objects. The salt tells the unit from an earlier one of its name.
func NewRevision(salt string, objects map[string]map[string]string) Revision {
	var items []string
	for _, resource := range slices.Sorted(maps.Keys(objects)) {
		parts := []string{salt}
		for _, name := range slices.Sorted(maps.Keys(objects[resource])) {
			parts = append(parts, name, objects[resource][name])
		}
		items = append(items, resource+"="+origin.Digest(parts...))
	}
	return Revision(strings.Join(items, ","))
}

func (r Revision) digests() map[string]string {
	digests := map[string]string{}
	for item := range strings.SplitSeq(string(r), ",") {
		if resource, digest, found := strings.Cut(item, "="); found {
			digests[resource] = digest
		}
	}
	return digests
}

// short stands for a Revision in a Rollout's Passed.
func (r Revision) short() string { return origin.Digest(string(r)) }

// agrees reports whether two clusters have seen the same state, as far as both sync its kinds.
func (r Revision) agrees(seenBy *decision.Cluster, other Revision, otherSeenBy *decision.Cluster) bool {
	if r == other {
		return true
	}
	covers := func(a, b map[string]string, bSeenBy *decision.Cluster) bool {
		for resource, digest := range a {
			if theirs, has := b[resource]; theirs != digest && (has || !bSeenBy.Lacks(resource)) {
				return false
			}
		}
		return true
	}
	ours, theirs := r.digests(), other.digests()
	return covers(ours, theirs, otherSeenBy) && covers(theirs, ours, seenBy)
}

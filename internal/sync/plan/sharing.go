package plan

import (
	"math/bits"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Every agent sees each write of an original. So where many clusters run one, the first of them by name puts all their
// finalizers on in one write, and takes them off again after a deletion. The others write for themselves only if it fails to.

const (
	// holdStep is how long a cluster leaves the write to those before it, for each doubling of their number.
	holdStep = 500 * time.Millisecond
	// releasePatience is how long the clusters wait for each other after a deletion.
	releasePatience = 30 * time.Second
)

// Sharing describes an original that this cluster runs together with others.
type Sharing struct {
	Target string
	// Holders are the targets whose finalizer it carries.
	Holders []string
	Peers   []placement.Peer
	// Waited is how long this cluster has left the write to others.
	Waited time.Duration
}

// Hold returns the clusters whose finalizers this one is to put on, or else how long it is to wait.
func (s Sharing) Hold() (clusters []string, wait time.Duration) {
	var before uint
	clusters = []string{s.Target}
	for _, peer := range s.Peers {
		if !peer.Current || !peer.Takes || slices.Contains(s.Holders, peer.Name) {
			continue
		}
		if clusters = append(clusters, peer.Name); peer.Name < s.Target {
			before++
		}
	}
	if wait = time.Duration(bits.Len(before))*holdStep - s.Waited; wait > 0 {
		return nil, wait
	}
	return clusters, 0
}

// Part is a cluster's part in letting go of a deleted original, once its own copy has gone.
type Part string

// The parts.
const (
	// LeaveAlone takes off its own finalizer.
	LeaveAlone Part = "LeaveAlone"
	// ReportGone says so in its report, and waits.
	ReportGone Part = "ReportGone"
	// Collect takes off the finalizers of the clusters that have reported that, and its own with the last.
	Collect Part = "Collect"
)

// Release returns this cluster's part, the other clusters that have one, and how long they may still take.
func (s Sharing) Release() (_ Part, others []string, rest time.Duration) {
	for _, peer := range s.Peers {
		if peer.Current && peer.Working && slices.Contains(s.Holders, peer.Name) {
			others = append(others, peer.Name)
		}
	}
	switch rest = releasePatience - s.Waited; {
	case len(s.Peers) < api.SmallFleet || len(others) == 0 || rest <= 0:
		return LeaveAlone, nil, 0
	case slices.Min(others) < s.Target:
		return ReportGone, others, rest
	}
	return Collect, others, rest
}

package placement

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Unit is what moves as one: a Namespace with all that follows its label, or an object with a label of its own.
type Unit struct {
	// Key spreads units over clusters that are preferred alike.
	Key   string
	Label Label
	// Resources are those of its objects.
	Resources []string
	// Holders are the clusters that hold any of its objects, and Running those that hold an unfinished Pod or Job.
	Holders, Running []string
	// Data has, for each cluster in which the unit has some, what that is.
	Data map[string]string
	// Anchor is the cluster with the data that it needs, if it has to go there.
	Anchor string
	// Claimant is the cluster whose earlier agent would take it by another label.
	Claimant string
	// Unseen is a resource that this agent cannot read now, and of which the unit may have objects.
	Unseen string
	// RunOnce says that it is a Pod or Job by itself.
	RunOnce bool
}

// InSeveral reports whether more than one cluster holds it, or is chosen for it.
func (u Unit) InSeveral() bool { return len(u.Holders) > 1 || len(u.Label.Placed().Members) > 1 }

// Pin is why a unit stays in a cluster. The zero Pin lets it go.
type Pin struct{ Reason, Message string }

// The reasons of a Pin.
const (
	PinnedByTarget = "Target"
	PinnedByData   = "Data"
	PinnedRunning  = "Running"
	PinnedNowhere  = "NoCluster"
	PinnedUnseen   = "NotSyncing"
)

func pinnedByData(what string) Pin {
	return Pin{PinnedByData, fmt.Sprintf("its data is here, in %s: to leave that behind, first set the label %s to the empty value", what, api.LabelTarget)}
}

func pinnedUnseen(resource string) Pin {
	return Pin{PinnedUnseen, resource + " does not sync now, and its objects would be left behind: see the SyncTarget's status"}
}

// Leave says what keeps a unit in a cluster that its label no longer includes. A move starts only when it can finish.
func Leave(target string, u Unit, f Fleet) Pin {
	placed := u.Label.Placed()
	if slices.Contains(placed.Lost, target) {
		return Pin{} // It runs elsewhere already.
	}
	if data := u.Data[target]; data != "" {
		return pinnedByData(data)
	} else if u.Unseen != "" {
		return pinnedUnseen(u.Unseen)
	}
	pin := Pin{PinnedNowhere, "the Placement " + u.Label.Placement + " has chosen no cluster for it"}
	for _, name := range placed.Names() {
		refusal := f.Get(name).Refusal(u.Resources)
		if refusal == "" {
			return Pin{}
		}
		pin.Message = "the cluster " + name + " " + refusal
	}
	return pin
}

package placement

import (
	"path"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// verdicts caches the outcome of each unit's last decision, so that its objects need not each look at all the others.
type verdicts struct {
	// changes hears of each unit whose objects must be located again.
	changes watch.Listeners[workspace.Ref]
	byUnit  sync.Map
}

// verdict holds only for the label under which it was reached.
type verdict struct {
	decision.Verdict
	label marks.Label
}

// set keeps a verdict if an object of the unit may ask for it.
func (v *verdicts) set(unit workspace.Ref, f decision.Facts, reached decision.Verdict) {
	label, self := f.Unit.Label, f.Self.Name
	mustLeave := f.Unit.HeldBy(self) && label.Somewhere() && !label.Includes(self)
	if reached == (decision.Verdict{}) && !mustLeave && f.Policy.FenceAfter() == 0 {
		v.remove(unit)
		return
	}
	next := verdict{reached, label}
	if before, _ := v.byUnit.Swap(unit, next); before != next {
		v.changes.Notify(unit)
	}
}

func (v *verdicts) remove(unit workspace.Ref) {
	if _, had := v.byUnit.LoadAndDelete(unit); had {
		v.changes.Notify(unit)
	}
}

// get returns nil unless the unit has been decided under this label.
func (v *verdicts) get(unit workspace.Ref, label marks.Label) *decision.Verdict {
	if found, has := v.byUnit.Load(unit); has && found.(verdict).label == label {
		return new(found.(verdict).Verdict)
	}
	return nil
}

func (v *verdicts) has(unit workspace.Ref) bool {
	_, has := v.byUnit.Load(unit)
	return has
}

// pinned returns the units that cannot leave, and the Namespaces among them whose labels name only other clusters. Both are sorted.
func (v *verdicts) pinned(self string) (pinned []api.Failure, kept []string) {
	for key, value := range v.byUnit.Range {
		unit, found := key.(workspace.Ref), value.(verdict)
		if found.Pin == (decision.Pin{}) {
			continue
		}
		pinned = append(pinned, api.Failure{Resource: unit.Resource, Namespace: unit.Namespace, Name: unit.Name, Reason: found.Pin.Reason, Message: report.Shorten(found.Pin.Message)})
		if unit.Resource == kinds.Namespaces && !found.label.Includes(self) {
			kept = append(kept, unit.Name)
		}
	}
	slices.SortFunc(pinned, report.CompareFailures)
	slices.Sort(kept)
	return pinned, kept
}

// awaited describes the units that have yet to be ready in the cluster to which they have moved.
func (v *verdicts) awaited() (units []string) {
	for key, value := range v.byUnit.Range {
		if unit, to := key.(workspace.Ref), value.(verdict).Awaits; to != "" {
			units = append(units, path.Join(unit.Namespace, unit.Resource, unit.Name)+", which has yet to be ready in "+to)
		}
	}
	return units
}

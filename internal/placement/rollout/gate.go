package rollout

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/decision/stages"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// gate tells syncing which objects may change. It compares the very content that is about to be applied with the content that has been
// let through, so an edit can never slip past on the strength of an earlier one.
type gate struct {
	views  *workspace.Views
	placer *placement.Placer
	// wake queues an object for syncing, and decide a unit for the controller.
	wake, decide func(workspace.Ref)

	mu    sync.Mutex
	units map[workspace.Ref]*passage
}

// passage is what the controller has last found of a unit.
type passage struct {
	// latest is nil until it has looked. approved is the last state that was open to this cluster, or nil if this process has seen none.
	latest, approved digests
	halt             string
	chosen           bool
	// waiting are the objects that have been held back.
	waiting sets.Set[workspace.Ref]
}

// factsOf leaves the Revision to the caller.
func factsOf(p *placement.Placer, u placement.Unit) stages.Facts {
	fleet, self := p.Clusters()
	record, _ := u.Object.Mark(api.AnnotationRollout)
	return stages.Facts{Self: self, Fleet: fleet, Policy: u.Policy, Chosen: u.Label.Placed(), Stored: marks.ParseRollout(record)}
}

// standing is a workspace.Stager.
func (g *gate) standing(_ context.Context, r *workspace.Resource, ref workspace.Ref, original *apply.Object, copied *watch.Object) (s workspace.Standing, _ error) {
	running, _ := copied.Mark(api.AnnotationRevision)
	if err := g.placer.Known(); err != nil && running != "" {
		return s, err
	}
	if !mayBeStaged(r) || !g.placer.HasStages() || original == nil && running == "" || original != nil && !isStaged(r, original.Content) {
		return s, nil
	}
	units, err := g.unitsOf(r, ref, original == nil)
	if err != nil || len(units) == 0 {
		return s, err
	}
	if original != nil {
		s.Revision = withOverrides(overridesOf(g.placer, units[0], r, ref.Name), translate.Revision(r.Kind, original.Content))
	}
	for _, u := range units {
		failsOver := original != nil && slices.ContainsFunc(u.Label.Placed().Lost, func(lost string) bool { return workspace.Holds(original.Object, lost) })
		// A new ConfigMap changes nothing until a workload names it, and a failover cannot wait.
		free := running == s.Revision || copied == nil && (r.Name == kinds.ConfigMaps || failsOver) || factsOf(g.placer, u).AlwaysOpen()
		waits, halt, err := g.ask(u.Ref, ref, s.Revision, free)
		if err != nil {
			return workspace.Standing{}, err
		}
		s.Waits, s.Halt = s.Waits || waits, halt
	}
	return s, nil
}

// unitsOf returns the units with stages that an object may be a part of. A unit that is gone, or has left, holds no deletion back.
func (g *gate) unitsOf(r *workspace.Resource, ref workspace.Ref, gone bool) (units []placement.Unit, err error) {
	switch own := workspace.LabelOf(r.Upstream.Get(ref.Namespace, ref.Name)); {
	case r.Name == kinds.ConfigMaps:
		units, err = g.placer.UnitsIn(ref.Namespace)
	case !own.Set:
		ref = workspace.NamespaceRef(ref.Namespace)
		fallthrough
	default:
		if u, found := g.placer.Unit(ref); found {
			units = append(units, u)
		}
	}
	return slices.DeleteFunc(units, func(u placement.Unit) bool {
		return !u.Policy.Staged() || gone && !u.Label.Includes(g.views.Target.Name)
	}), err
}

// ask holds an object's revision against the unit's passage, unless the object is free to change in any case.
func (g *gate) ask(unit, ref workspace.Ref, revision string, free bool) (waits bool, halt string, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.passageOf(unit)
	if latest, has := p.latest[ref]; has && latest == revision {
		halt = p.halt
	}
	_, was := p.approved[ref]
	_, is := p.latest[ref]
	switch {
	case free:
		return false, halt, nil
	case p.latest == nil:
		p.waiting.Insert(ref)
		g.decide(unit)
		return false, "", queue.ErrWaiting
	case p.approved != nil && p.approved[ref] == revision:
		return false, halt, nil
	case ref.Resource == kinds.ConfigMaps && !was && !is && (p.approved != nil || revision != ""):
		return false, "", nil // No workload of this unit names it.
	}
	p.waiting.Insert(ref)
	return true, halt, nil
}

func (g *gate) passageOf(unit workspace.Ref) *passage {
	if g.units[unit] == nil {
		g.units[unit] = &passage{waiting: sets.New[workspace.Ref]()}
	}
	return g.units[unit]
}

// set records a look at a unit, and wakes the objects for which that is news.
func (g *gate) set(unit workspace.Ref, latest digests, facts stages.Facts) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.passageOf(unit)
	open, halt, chosen := facts.Open(), facts.Halt(), facts.Chosen.Has(facts.Self.Name)
	news := p.latest == nil || chosen != p.chosen || open && (p.approved == nil || !maps.Equal(p.approved, latest))
	if halt != p.halt {
		p.waiting.Insert(slices.Collect(maps.Keys(latest))...)
		news = true
	}
	if p.latest, p.halt, p.chosen = latest, halt, chosen; open {
		p.approved = latest
	}
	if news {
		g.release(p)
	}
}

// release queues the ConfigMaps first, so that a workload finds them due and waits for them.
func (g *gate) release(p *passage) {
	for _, first := range []bool{true, false} {
		for ref := range p.waiting {
			if (ref.Resource == kinds.ConfigMaps) == first {
				g.wake(ref)
			}
		}
	}
	clear(p.waiting)
}

// forget is for a unit that has no stages in this cluster any more.
func (g *gate) forget(unit workspace.Ref) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.units[unit]; p != nil {
		if p.halt != "" {
			p.waiting.Insert(slices.Collect(maps.Keys(p.latest))...)
		}
		g.release(p)
		delete(g.units, unit)
	}
}

func (g *gate) has(unit workspace.Ref) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.units[unit] != nil
}

// awaited reports whether an object is held back for a unit.
func (g *gate) awaited(unit workspace.Ref) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.units[unit] != nil && len(g.units[unit].waiting) > 0
}

// unitsWith returns the units that an object was a part of when they were last looked at.
func (g *gate) unitsWith(ref workspace.Ref) (units []workspace.Ref) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for unit, p := range g.units {
		// One that has yet to be looked at may turn out to have it.
		if _, has := p.latest[ref]; has || p.latest == nil {
			units = append(units, unit)
		}
	}
	return units
}

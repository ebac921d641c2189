package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/placer"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// site is where an original is to run, all things considered.
type site struct {
	// label stands in for the one that counts, which may name a cluster that cannot take it, or several.
	label placement.Label
	// chosen says that a Placement has chosen this cluster. placed is then its choice, with no members for a single object.
	chosen bool
	placed placement.Placed
	// peers are the other clusters that run it too, and follower says that one of them writes its status.
	peers    []translate.Peer
	follower bool
	// refusal says why it runs nowhere.
	refusal    string
	fenceAfter time.Duration
}

// splitScaled is that of an autoscaler where replicas are split.
var splitScaled = site{label: placement.On(""), refusal: errSplitScaled.Error()}

// rivals returns the holders but for those that may have a copy beside this cluster's.
func (s site) rivals(r *workspace.Resource, holders []string) []string {
	return slices.DeleteFunc(holders, func(name string) bool {
		return slices.Contains(s.placed.Lost, name) && !r.RunOnce && r.Role != kinds.Claim ||
			slices.ContainsFunc(s.peers, func(p translate.Peer) bool { return p.Name == name })
	})
}

// sites works that out from the caches.
type sites struct {
	fleet      *placer.Fleet
	moves      *placer.Moves
	resources  *workspace.Resources
	namespaces watch.Store
	target     string
}

// of takes the label that counts for an original, and the unit that has it.
func (s sites) of(ctx context.Context, o *object, original *watch.Object, unit workspace.Ref, label placement.Label) (site, error) {
	held := workspace.Holds(original, s.target)
	if s.stripped(o, original, label) {
		return s.keep(ctx, o, original)
	}
	if !label.Includes(s.target) {
		stays, err := s.stays(ctx, o, original, unit, label)
		if err != nil || !stays {
			return site{label: label}, err
		}
		return s.keep(ctx, o, original)
	}
	if unit != o.Ref && (!held || label.Choice == "" && len(api.Holders(original.Finalizers)) > 1) {
		switch keeper := s.fleet.Clusters().Keeper(o.Namespace, s.target); {
		case keeper == "":
		case !held:
			return site{label: placement.On(keeper)}, nil
		case workspace.Holds(original, keeper):
			return s.keep(ctx, o, original)
		}
	}
	if label.Choice == "" || o.resource.Role == kinds.Dependency {
		return site{label: label}, nil
	}
	if err := s.fleet.Known(); err != nil {
		return site{}, err
	}
	found, err := s.share(ctx, o, original, site{label: label, chosen: true, placed: label.Placed()})
	if err != nil || s.fleet.Policy(label.Placement).FenceAfter() == 0 || len(o.resource.PodSpecs) == 0 || o.resource.RunOnce ||
		found.peers != nil && !found.placed.Splits() {
		return found, err
	}
	move, err := s.await(unit, label)
	found.fenceAfter = move.FenceAfter
	return found, err
}

// stripped reports whether an original runs here, and has lost its label or all that says where it runs, as by kubectl replace.
// That is no order to stop. One that is labelled for another place is held again, and then leaves like any other.
func (s sites) stripped(o *object, original *watch.Object, label placement.Label) bool {
	held := workspace.Holds(original, s.target)
	if o.resource.Role != kinds.Workload {
		// It may have come only because a workload named it.
		namespace, _ := s.moves.Last(workspace.NamespaceRef(o.Namespace))
		return !label.Set && held && placement.ParsePlaced(namespace).Has(s.target)
	}
	running := o.linked() && !o.copy.Deleting
	if !label.Set || label.Removed() && !label.Includes(s.target) {
		return (held || running) && !slices.Contains(s.lastChoice(o, original).Lost, s.target)
	}
	unchosen := label.Placement != "" && label.Choice == ""
	return running && !held && !label.Includes(s.target) && (unchosen || len(api.Holders(original.Finalizers)) == 0)
}

// lastChoice returns the latest that a Placement has made for an original or for its Namespace.
func (s sites) lastChoice(o *object, original *watch.Object) placement.Placed {
	own, _ := original.Mark(api.AnnotationPlaced)
	inherited, _ := s.namespaces.Get("", o.Namespace).Mark(api.AnnotationPlaced)
	ownLost, _ := s.moves.Last(o.Ref)
	inheritedLost, _ := s.moves.Last(workspace.NamespaceRef(o.Namespace))
	return placement.ParsePlaced(cmp.Or(own, ownLost, inherited, inheritedLost))
}

// stays reports whether an original remains here, or comes here, although its label names other clusters.
func (s sites) stays(ctx context.Context, o *object, original *watch.Object, unit workspace.Ref, label placement.Label) (bool, error) {
	holders := api.Holders(original.Finalizers)
	switch {
	case !label.Somewhere() || o.facts.Paused:
		return false, nil
	case len(holders) == 0: // A Namespace that is kept here stays whole.
		move, _ := s.moves.Get(unit, label)
		return unit != o.Ref && move.Pin != placement.Pin{}, nil
	case !slices.Contains(holders, s.target):
		return false, nil
	case slices.ContainsFunc(holders, label.Includes): // It runs there already, but a Namespace's data keeps all of it here too.
		if unit == o.Ref || label.Placement != "" {
			return false, nil
		}
		move, err := s.await(unit, label)
		return move.Pin.Reason == placement.PinnedByData, err
	case label.Placement != "" && o.resource.RunOnce:
		whole, err := o.resource.Upstream.Load(ctx, original)
		if err != nil || !translate.Finished(whole.Content) {
			return err == nil, err // No other cluster would run it.
		}
	}
	move, err := s.await(unit, label)
	return move.Pin != placement.Pin{}, err
}

// keep deals with an original that cannot leave. Where several clusters hold it, they keep the weights that they had.
func (s sites) keep(ctx context.Context, o *object, original *watch.Object) (site, error) {
	last, holders := s.lastChoice(o, original), api.Holders(original.Finalizers)
	_, marked := original.Mark(api.AnnotationPlaced)
	_, remembered := s.moves.Last(o.Ref)
	switch unheld := o.linked() && !slices.Contains(holders, s.target); {
	case last.Has(s.target) && (unheld || remembered && !marked):
		holders = last.Names() // It was replaced, and their finalizers are about to come back.
	case unheld:
		holders = append(holders, s.target)
	}
	found := site{label: placement.On(s.target)}
	if o.resource.Autoscales && last.Splits() {
		return splitScaled, nil
	} else if len(holders) < 2 {
		return found, nil
	}
	for _, name := range holders {
		member := placement.Member{Name: name}
		if i := slices.Index(last.Names(), name); i >= 0 {
			member = last.Members[i]
		}
		found.placed.Members = append(found.placed.Members, member)
	}
	return s.share(ctx, o, original, found)
}

func (s sites) await(unit workspace.Ref, label placement.Label) (placer.Move, error) {
	move, known := s.moves.Get(unit, label)
	if !known {
		s.moves.Asked.Notify(unit)
		return move, queue.ErrWaiting
	}
	return move, nil
}

// share deals with a choice of several clusters.
func (s sites) share(ctx context.Context, o *object, original *watch.Object, found site) (site, error) {
	placed, holders := found.placed, api.Holders(original.Finalizers)
	if o.resource.Autoscales && placed.Splits() {
		return splitScaled, nil
	} else if len(placed.Members) == 1 {
		return found, nil
	}
	whole, err := o.resource.Upstream.Load(ctx, original)
	if err != nil {
		return found, err
	}
	if claims := workspace.ClaimsNamed(o.resource, whole.Content); claims != nil || workspace.IsSingle(o.resource, whole.Content) {
		anchor := s.resources.Anchor(o.Namespace, original, claims)
		if slices.Contains(holders, anchor) {
			holders = slices.Insert(holders, 0, anchor) // It ran in several clusters until it named a claim.
		}
		found.label = placement.On(placed.Home(append(holders, anchor)...))
		found.placed.Members = nil
		return found, nil
	}
	fleet := s.fleet.Clusters()
	for _, name := range placed.Names() {
		if c := fleet.Get(name); name != s.target && (slices.Contains(holders, name) || c != nil && slices.Contains(c.Syncs, o.Resource)) {
			found.peers = append(found.peers, translate.Peer{Name: name, Alive: fleet.Alive(name)})
		}
	}
	found.follower = !fleet.Speaks(s.target, slices.DeleteFunc(holders, func(name string) bool { return !placed.Has(name) }))
	return found, nil
}

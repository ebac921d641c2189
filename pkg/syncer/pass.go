package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// pass is one look at one object. Its writes come back as events, and so lead to the next pass.
type pass struct {
	*session
	resource *resource
	key      key
	memo     *memo
	// sweeping says that the sweep has found this object's time as an orphan to be up.
	sweeping bool

	facts plan.Facts
	// cached is the original's metadata. original is its content, unless it is no concern of this cluster.
	cached   *watch.Object
	original *unstructured.Unstructured
	// namespace is the original's.
	namespace *watch.Object
	live      live
	copySeen  time.Time
	// settledAt is set by a pass after which another would find nothing to do.
	settledAt versions
}

// live is an object in the cluster that the agent made. The zero value stands for none.
type live struct {
	*unstructured.Unstructured
	managers *watch.Managers
}

func (l live) exists() bool { return l.Unstructured != nil }

func (p *pass) run(ctx context.Context) error {
	r := p.resource
	if !r.originals.Filled(p.key.namespace) || !r.copies.Filled(p.Map(p.key.namespace)) {
		return nil
	}
	if p.isMirroring() {
		p.setOrphan(p.key, false)
		return p.mirror(ctx)
	}
	if err := p.gather(ctx); err != nil {
		return err
	}
	action := plan.Decide(p.facts)
	klog.FromContext(ctx).V(3).Info("Decided", "resource", r.name, "object", klog.KRef(p.key.namespace, p.key.name), "action", action)
	p.setOrphan(p.key, action == plan.Orphan)
	if action != plan.Sync && !p.facts.Paused {
		p.declare(p.key, nil)
		p.cluster.rollouts.Leave(rollout{p.session, p.key})
	}
	return p.act(ctx, action)
}

func (p *pass) act(ctx context.Context, action plan.Action) error {
	switch action {
	case plan.Sync:
		return p.sync(ctx)
	case plan.Observe:
		if p.facts.Paused {
			_, _ = p.translate(ctx) // That declares its tokens, which a pause does not stop.
		}
		return p.up(ctx)
	case plan.Replace:
		return p.replace(ctx)
	case plan.Stop, plan.Retain:
		return p.obey(ctx, action)
	case plan.Release:
		return p.release(ctx)
	case plan.Drop:
		return p.drop(ctx)
	case plan.Conclude:
		return p.reportOutcome(ctx)
	case plan.Abandon:
		return p.abandon(ctx)
	case plan.Discard:
		return p.unpin(ctx)
	case plan.Orphan:
		return p.removeOrphan(ctx)
	case plan.WaitForHolder:
		others := slices.DeleteFunc(p.facts.Original.Holders, func(target string) bool { return target == p.Target })
		return blocked(reasonHeld, "waiting for cluster %s to let go of it; if that cluster is gone for good, run: syncer unregister %s --force",
			strings.Join(others, " and "), others[0])
	case plan.WaitForData:
		return blocked(reasonRetained, "its data is retained in cluster %s: move it back, or remove the annotation %s to start on an empty volume",
			p.facts.Original.RetainedIn, api.AnnotationRetained)
	case plan.WaitForCapacity:
		return blocked(reasonUnschedulable, "the SyncTarget is unschedulable: place the object elsewhere, or clear spec.unschedulable")
	case plan.Rest:
		return p.rest(ctx)
	}
	return fmt.Errorf("no such action: %s", action)
}

func (p *pass) sync(ctx context.Context) error {
	before := p.live
	err := p.down(ctx)
	// An edit of a copy, and whatever a run-once object does, can lead to a further step. So can a write of
	// the status, whose answer may hold a user's edit: the versions are taken before it.
	if err == nil && !p.resource.RunOnce && (!before.exists() || before == p.live) {
		p.settledAt = p.versions()
	}
	// Status goes up even while an edit cannot go down.
	return errors.Join(err, p.up(ctx), p.expire(ctx))
}

func (p *pass) rest(ctx context.Context) error {
	if !p.live.exists() {
		*p.memo = memo{}
		p.lingering.set(p.key, false)
	}
	if p.resource.Role == kinds.Dependency && p.cached != nil && p.cached.Whole() {
		// The content of a Secret that nothing names is not kept.
		p.resource.originals.Put(p.cached.Metadata())
	}
	return p.expire(ctx)
}

// gather reads the facts from the caches.
func (p *pass) gather(ctx context.Context) (err error) {
	r, spec := p.resource, p.target.Load().Spec
	p.facts = plan.Facts{Target: p.Target, Paused: spec.Paused, Unschedulable: spec.Unschedulable, Role: r.Role, RunOnce: r.RunOnce}
	p.cached = r.originals.Get(p.key.namespace, p.key.name)
	if err := p.gatherCopy(ctx); err != nil {
		return err
	}
	if p.cached != nil {
		if err := p.gatherOriginal(); err != nil {
			return err
		}
	}
	if err := p.gatherUse(ctx); err != nil {
		return err
	}
	original := p.facts.Original
	if original == nil || !original.Wanted && !p.holds(p.cached) && !p.linked() {
		return nil
	}
	if p.original, err = r.originals.load(ctx, p.cached); err != nil {
		return err
	}
	if r.RunOnce {
		original.Started, original.Finished = translate.Started(p.original), translate.Finished(p.original)
	}
	if r.Role == kinds.Claim || r.ClaimTemplates != "" {
		original.RetainedIn = p.original.GetAnnotations()[api.AnnotationRetained]
	}
	return nil
}

func (p *pass) linked() bool { return p.facts.Copy != nil && p.facts.Copy.Linked }

func (p *pass) gatherCopy(ctx context.Context) error {
	o := p.resource.copies.Get(p.Map(p.key.namespace), p.key.name)
	if o == nil || o.Origin != p.Origin || p.isFixture(p.key.resource, p.key.name) {
		return nil
	}
	linked := p.cached != nil && o.UpstreamUID == p.cached.UID
	u, err := p.resource.copies.load(ctx, o)
	if err != nil {
		return err
	}
	// A child inherits its parent's marks, but neither the field manager nor the UID of an object like itself.
	if o.Managers == nil && !linked {
		return nil
	}
	home := translate.StampOf(u).Home
	p.live, p.copySeen = live{u, o.Managers}, o.Seen
	p.facts.Copy = &plan.Copy{
		Linked: linked, Inherited: home != "" && home != p.Home, Deleting: o.Deleting,
		Retained: p.resource.Role == kinds.Claim && u.GetAnnotations()[api.AnnotationRetained] != "",
	}
	return nil
}

func (p *pass) gatherOriginal() error {
	if p.namespace = p.upstream.namespaces.Get("", p.key.namespace); p.namespace == nil {
		return errStale
	}
	named := p.resource.Role != kinds.Workload && p.needs.Needed(p.key)
	p.facts.Original = &plan.Original{
		Wanted: p.wanted(named), Named: named, Deleting: p.cached.Deleting || p.namespace.Deleting,
		Holders: api.Holders(p.cached.Finalizers),
	}
	if p.upstream.namespaces.Get("", p.key.namespace) != p.namespace {
		return errStale // The facts must all rest on the Namespace that a live read will be compared with.
	}
	return nil
}

package syncer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// settle is how long a dependency must be spare before it goes. It bridges the moment between a Pod and
// its replacement, and the lag of the Pods' watch.
const settle = 3 * time.Second

// wanted reports whether upstream's labels and workloads put the original in this cluster.
func (p *pass) wanted(named bool) bool {
	switch o := p.cached; {
	case p.target.Load().Spec.Draining || !p.resource.synced || o.Mirror != nil:
		return false
	case p.resource.Role == kinds.Dependency:
		return p.placedDependency() || named && targetOf(o) != ""
	case p.resource.Role == kinds.Claim && o.Target == nil:
		return named || p.placed(o) && !p.claimedElsewhere()
	default:
		return p.placed(o)
	}
}

// placedDependency reports whether a dependency syncs without being named. A Namespace's label is enough
// for ConfigMaps where the operator lists them, and never for a Secret.
func (p *pass) placedDependency() bool {
	if p.target.Load().Spec.Draining {
		return false
	}
	if p.cluster.apis.all()[p.key.resource].synced && p.key.resource == kinds.ConfigMaps && p.key.name != "kube-root-ca.crt" {
		return p.placed(p.cached)
	}
	return targetOf(p.cached) == p.Target
}

// claimedElsewhere reports whether a workload that is labelled for another cluster names the claim.
func (p *pass) claimedElsewhere() bool {
	return slices.ContainsFunc(p.allResources(), func(r *resource) bool {
		return slices.ContainsFunc(r.originals.In(p.key.namespace), func(o *watch.Object) bool {
			return slices.Contains(o.Claims, p.key.name) && !o.Deleting && *o.Target != p.Target
		})
	})
}

// gatherUse keeps a dependency or claim that upstream no longer asks for, while the cluster still uses it.
func (p *pass) gatherUse(ctx context.Context) error {
	original, copied := p.facts.Original, p.facts.Copy
	if p.resource.Role == kinds.Workload || copied == nil || copied.Retained || original != nil && original.Wanted {
		p.unlinger()
		return nil
	}
	used, err := p.inUse(ctx)
	if used && copied.Linked && (p.resource.Role == kinds.Dependency || p.holds(p.cached)) {
		original.Wanted = true
	}
	copied.Spare = !used && p.resource.Role == kinds.Dependency && p.live.GetLabels()[api.LabelTarget] == ""
	return err
}

func (p *pass) unlinger() {
	p.lingering.set(p.key, false)
	p.memo.spareSince = time.Time{}
}

// inUse reports whether a copy or a live Pod in the cluster names the object, or did a moment ago.
func (p *pass) inUse(ctx context.Context) (bool, error) {
	p.lingering.set(p.key, true)
	if !p.complete(p.key.namespace) {
		p.queue.AddAfter(p.key, time.Second)
		return true, nil
	}
	if used, err := p.namedInCluster(ctx); used || err != nil {
		p.memo.spareSince = time.Time{}
		return true, err
	}
	if p.memo.spareSince.IsZero() {
		p.memo.spareSince = time.Now()
	}
	rest := settle - time.Since(p.memo.spareSince)
	if rest > 0 {
		p.queue.AddAfter(p.key, rest)
	}
	return rest > 0, nil
}

var podKind, _ = kinds.For(pods.GroupResource(), nil)

func (p *pass) namedInCluster(ctx context.Context) (bool, error) {
	ref := podspec.Reference{Resource: p.key.resource, Name: p.key.name}
	names := func(objects side, kind kinds.Kind, o *watch.Object) (bool, error) {
		if !o.Mentions(ref.Name) {
			return false, nil
		}
		u, err := objects.load(ctx, o)
		if err != nil || kind.IsPod && translate.Finished(u) {
			return false, err
		}
		return slices.Contains(translate.References(kind, u), ref), nil
	}
	namespace := p.Map(p.key.namespace)
	for _, r := range p.allResources() {
		for _, o := range r.copies.In(namespace) {
			if o.Origin == p.Origin && o.Managers != nil && r.Role == kinds.Workload {
				if found, err := names(r.copies, r.Kind, o); found || err != nil {
					return found, err
				}
			}
		}
	}
	for _, o := range p.local.pods.In(namespace) {
		if found, err := names(p.local.pods, podKind, o); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// lingering holds the keys that stay only for what else is in their namespace. Any change there may free them.
type lingering struct {
	mu   sync.Mutex
	keys map[string]map[key]struct{} // by namespace
}

func (l *lingering) set(k key, lingers bool) {
	namespace := k.scope()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !lingers {
		if delete(l.keys[namespace], k); len(l.keys[namespace]) == 0 {
			delete(l.keys, namespace)
		}
		return
	}
	if l.keys == nil {
		l.keys = map[string]map[key]struct{}{}
	}
	if l.keys[namespace] == nil {
		l.keys[namespace] = map[key]struct{}{}
	}
	l.keys[namespace][k] = struct{}{}
}

func (s *session) wakeLingering(namespace string) {
	s.lingering.mu.Lock()
	keys := slices.Collect(maps.Keys(s.lingering.keys[namespace]))
	s.lingering.mu.Unlock()
	for _, k := range keys {
		s.queue.AddAfter(k, 500*time.Millisecond)
	}
}

package placer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// unit is one reconcile's knowledge.
type unit struct {
	workspace.Ref
	*queue.Turn[Memo]
	placement.Unit
	// Object has the label, and client is its resource's.
	*watch.Object
	client apply.Client
	// namespace is the one that the members are in.
	namespace string
	members   []member
	fleet     placement.Fleet
	policy    *placement.Policy
	// stranded says that it is a workload which has lost its label, and stays here.
	stranded bool

	// These are known of an object with a Placement of its own.
	content           *apply.Object
	claims            []string
	started, finished bool
	// couldLose has the clusters from which it could not fail over for its data.
	couldLose map[string]string
}

// member is an original that goes where the unit does.
type member struct {
	*watch.Object
	resource *workspace.Resource
}

func (m member) ref() workspace.Ref {
	return workspace.Ref{Resource: m.resource.Name, Namespace: m.Namespace, Name: m.Name}
}

func (u *unit) isNamespace() bool         { return u.Resource == kinds.Namespaces }
func (u *unit) heldBy(target string) bool { return slices.Contains(u.Holders, target) }

// arrived reports whether some cluster has taken each of its workloads that is to keep running.
func (u *unit) arrived() bool {
	return !slices.ContainsFunc(u.members, func(m member) bool {
		return m.resource.Role == kinds.Workload && !m.resource.RunOnce && len(api.Holders(m.Finalizers)) == 0
	})
}

// mayLeave reports whether a cluster could come to let go of it.
func (u *unit) mayLeave(target string) bool {
	own := u.fleet.Get(target)
	return u.heldBy(target) && own != nil && (!u.Label.Includes(target) || u.policy != nil && u.policy.Ousts(own, u.Unit))
}

func (u *unit) fenced(target string) bool {
	return u.policy.FenceAfter() > 0 && u.couldLose[target] == ""
}

// othersSeeMore reports whether a cluster that qualifies syncs kinds that this agent cannot see in a Namespace.
func (u *unit) othersSeeMore(target string) bool {
	own := u.fleet.Get(target)
	return u.isNamespace() && slices.ContainsFunc(u.policy.Candidates(u.Unit, u.fleet), func(c *placement.Cluster) bool {
		return slices.ContainsFunc(c.Syncs, func(resource string) bool { return !slices.Contains(own.Syncs, resource) })
	})
}

// hasDeferred reports whether the others' head start is over, and else has the unit looked at again when it is.
func (u *unit) hasDeferred() bool {
	u.Memo.deferring = cmp.Or(u.Memo.deferring, time.Now())
	rest := headStart - time.Since(u.Memo.deferring)
	u.After(rest)
	return rest <= 0
}

// units reads the facts on them. It writes to no server.
type units struct {
	resources  *workspace.Resources
	scope      *workspace.Scope
	namespaces apply.Client
	claims     workspace.View
	target     string
}

// unlabelled reports whether this cluster holds an object for which no label counts. It takes nil.
func (b units) unlabelled(o *watch.Object) bool {
	return workspace.Holds(o, b.target) && !workspace.LabelOf(o).Or(workspace.LabelOf(b.namespaces.Get("", o.Namespace))).Set
}

// find returns nil for one that is gone or going.
func (b units) find(ctx context.Context, ref workspace.Ref) (*unit, error) {
	u := &unit{Ref: ref, client: b.namespaces, namespace: cmp.Or(ref.Namespace, ref.Name)}
	r := b.resources.Get(ref.Resource)
	if r != nil {
		u.client = r.Upstream
	}
	ns := b.namespaces.Get("", u.namespace)
	if u.Object = u.client.Get(ref.Namespace, ref.Name); u.Object == nil || u.Deleting || ns == nil || ns.Deleting || !b.scope.Serves(u.namespace) {
		return nil, nil
	}
	u.stranded = r != nil && r.Synced && r.Role == kinds.Workload && b.unlabelled(u.Object)
	if u.Label, u.Key = workspace.LabelOf(u.Object), ref.Namespace+"/"+ref.Name; r == nil || !u.Label.Somewhere() {
		return u, nil
	} else if !r.Synced && !kinds.AlwaysSynced(r.Name) {
		return nil, nil
	}
	u.members, u.RunOnce = []member{{u.Object, r}}, r.RunOnce
	if u.Label.Placement == "" || r.Role == kinds.Dependency || u.Label.Choice != "" && !u.Label.Includes(b.target) && r.RunOnce {
		return u, nil
	}
	var err error
	if u.content, err = r.Upstream.Load(ctx, u.Object); err != nil {
		return nil, err
	}
	u.started, u.finished = r.RunOnce && translate.Started(u.content.Content), translate.Finished(u.content.Content)
	if u.claims = workspace.ClaimsNamed(r, u.content.Content); u.claims != nil {
		u.Key = ref.Namespace + "/" + slices.Min(u.claims) // All that name it make one choice.
	}
	return u, nil
}

func (b units) observe(ctx context.Context, u *unit) (err error) {
	if u.isNamespace() {
		if u.members, err = b.membersOf(u.namespace); err != nil {
			return err
		}
		u.Unseen = b.resources.Unpublished()
	}
	for _, m := range u.members {
		u.Resources, u.Holders = append(u.Resources, m.resource.Name), append(u.Holders, api.Holders(m.Finalizers)...)
		u.Anchor = cmp.Or(u.Anchor, b.resources.Anchor(u.namespace, m.Object, u.claims))
	}
	u.Resources, u.Holders = slices.Compact(slices.Sorted(slices.Values(u.Resources))), slices.Compact(slices.Sorted(slices.Values(u.Holders)))
	u.Claimant = b.claimant(u)
	if u.policy != nil && (u.policy.FailoverAfter.Duration > 0 || u.InSeveral()) {
		if u.couldLose, err = b.possibleData(ctx, u); err != nil {
			return err
		}
	}
	if u.Data = maps.Clone(u.couldLose); !u.mayLeave(b.target) {
		return nil
	}
	return b.observeLeaving(ctx, u)
}

// membersOf returns the originals that follow a Namespace's label.
func (b units) membersOf(namespace string) (members []member, _ error) {
	if err := b.resources.Started(); err != nil {
		return nil, err
	}
	all := b.resources.All()
	slices.SortFunc(all, func(a, b *workspace.Resource) int { return cmp.Compare(a.Name, b.Name) })
	for _, r := range all {
		if err := workspace.Listed(r.Upstream, namespace); queue.Quiet(err) && err != nil {
			return nil, err
		}
		objects := r.Upstream.In(namespace)
		slices.SortFunc(objects, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
		for _, o := range objects {
			facts := placement.Object{Resource: r.Name, Name: o.Name, Role: r.Role, Listed: r.Synced, Label: workspace.LabelOf(o)}
			if !facts.Label.Set && facts.GoesByLabel() && !o.Deleting && workspace.MirrorOf(o) == nil && (r.Role != kinds.Claim || !b.followsOthers(o)) {
				members = append(members, member{o, r})
			}
		}
	}
	return members, nil
}

// followsOthers reports whether a workload with a label of its own names a claim.
func (b units) followsOthers(claim *watch.Object) bool {
	return b.resources.ClaimNamedBy(claim.Namespace, claim.Name, func(o *watch.Object) bool { return workspace.LabelOf(o).Somewhere() })
}

// claimant returns the cluster whose agent knows only the target label, and would take the unit by its Namespace's.
func (b units) claimant(u *unit) string {
	namespace := workspace.LabelOf(b.namespaces.Get("", u.namespace))
	for _, c := range u.fleet {
		if c.Earlier && (c.Name == namespace.Target || c.Default && (namespace.Placement != "" || !namespace.Set)) {
			return c.Name
		}
	}
	return ""
}

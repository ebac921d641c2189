package placement

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// unit is what one reconcile knows of a Namespace, or of an object with a label of its own.
type unit struct {
	ref   workspace.Ref
	facts decision.Facts
	// object has the label, and client is that of its resource.
	object *watch.Object
	client apply.Client
	// namespace is the one that the members are in.
	namespace string
	members   []member

	// These are known only of an object that names a Placement itself.
	claims  []string
	created time.Time
	// demands are the Pods that a Pod or Job has yet to run.
	demands []capacity.Demand
}

// member is an original that goes where its unit goes.
type member struct {
	*watch.Object
	resource *workspace.Resource
}

func (m member) ref() workspace.Ref {
	return workspace.Ref{Resource: m.resource.Name, Namespace: m.Namespace, Name: m.Name}
}

// runningCopy returns the member's copy in this cluster, or nil if it has none or that is being deleted.
func (m member) runningCopy() *watch.Object {
	copied := m.resource.Cluster.Get(m.Namespace, m.Name)
	if !workspace.Linked(m.Object, copied) || copied.Deleting {
		return nil
	}
	return copied
}

func markOf(o *watch.Object, key string) string {
	value, _ := o.Mark(key)
	return value
}

// observe gathers the facts for this cluster as self describes it, and writes to no server. It returns nil for a unit that is gone or going.
func (c *controller) observe(ctx context.Context, ref workspace.Ref, self *decision.Cluster) (*unit, error) {
	f := decision.Facts{Now: time.Now(), Unreadable: c.fleet.unreadable()}
	if err := c.fleet.Known(); err != nil && f.Unreadable == "" {
		return nil, err
	}
	namespaces := c.views.Upstream.Namespaces
	u := &unit{ref: ref, client: namespaces, namespace: cmp.Or(ref.Namespace, ref.Name)}
	r := c.views.Resources.Get(ref.Resource)
	if r != nil {
		u.client = r.Upstream
	}
	u.object = u.client.Get(ref.Namespace, ref.Name)
	namespace := namespaces.Get("", u.namespace)
	if u.object == nil || u.object.Deleting || namespace == nil || namespace.Deleting || !c.views.Scope.Serves(u.namespace) ||
		r != nil && !r.Synced && !kinds.AlwaysSynced(r.Name) {
		return nil, nil
	}

	label := workspace.LabelOf(u.object)
	f.Self, f.Fleet, f.Policy = self, c.fleet.clusters(), c.fleet.policy(label.Placement)
	f.Unit = decision.Unit{
		Key: ref.Namespace + "/" + ref.Name, Namespace: r == nil, Label: label, Follows: !label.Set && workspace.LabelOf(namespace).Set,
		Placed: markOf(u.object, api.AnnotationPlaced), Moves: marks.ParseMoves(markOf(u.object, api.AnnotationMoves)),
		Returns: marks.ParseReturns(markOf(u.object, api.AnnotationReturned)), RollingOut: marks.ParseRollout(markOf(u.object, api.AnnotationRollout)).Unfinished(),
	}
	if f.Unit.Moves != nil {
		f.CannotStart = c.cannotStart(u.namespace)
	}
	u.facts = f

	var err error
	switch {
	case r == nil && label.Somewhere():
		u.members, u.facts.Unit.Unseen, err = membersOf(c.views.Resources, u.namespace)
	case r != nil && (label.Somewhere() || r.Role == kinds.Workload && c.unlabelled(u.object)):
		err = c.observeObject(ctx, u, member{u.object, r})
	}
	if err != nil {
		return nil, err
	}
	c.observeMembers(u)
	if err := c.observeData(ctx, u); err != nil || !u.facts.MayLeave() {
		return u, err
	}
	return u, c.observeParts(ctx, u)
}

func (c *controller) cannotStart(namespace string) string {
	for _, check := range c.checks {
		if err := check(namespace); err != nil {
			return err.Error()
		}
	}
	return ""
}

// unlabelled reports whether this cluster holds an object for which no label counts. It takes nil.
func (c *controller) unlabelled(o *watch.Object) bool {
	return workspace.Holds(o, c.views.Target.Name) && !workspace.LabelOf(o).Or(workspace.LabelOf(c.views.Upstream.Namespaces.Get("", o.Namespace))).Set
}

// observeObject adds what is known of a unit that is one object. It reads the content only where a Placement's choice depends on that.
func (c *controller) observeObject(ctx context.Context, u *unit, m member) error {
	facts, r := &u.facts.Unit, m.resource
	u.members, facts.RunOnce = []member{m}, r.RunOnce
	if facts.Label.Unchosen() {
		facts.Erased = c.erasedChoice(m)
	}
	runsElsewhere := r.RunOnce && facts.Label.Choice != "" && !facts.Label.Includes(u.facts.Self.Name)
	if facts.Label.Placement == "" || r.Role == kinds.Dependency || runsElsewhere {
		return nil
	}
	whole, err := r.Upstream.Load(ctx, m.Object)
	if err != nil {
		return err
	}
	if u.claims = claimsNamed(r, whole.Content); u.claims != nil {
		facts.Key, facts.NamesClaims = m.Namespace+"/"+slices.Min(u.claims), true // All that name the claim make one choice.
	}
	if !r.RunOnce {
		return nil
	}
	facts.Started, u.created = translate.Started(whole.Content), whole.Content.GetCreationTimestamp().Time
	if !translate.Finished(whole.Content) {
		u.demands = capacity.DemandOf(r.Kind, whole.Content)
	}
	for _, cluster := range u.facts.Fleet {
		if facts.Label.Unchosen() && capacity.Suffices(cluster.Room, u.demands) {
			facts.Roomy = append(facts.Roomy, cluster.Name)
		}
	}
	return nil
}

// erasedChoice returns the choice that an object had before it was replaced. Its copy here has that stored. An agent without a copy
// knows it only if its watch showed the write, which keeps it from starting the object while the cluster that runs it is away.
func (c *controller) erasedChoice(m member) marks.Placed {
	if seen, has := c.erased.Load(m.ref()); has {
		return marks.ParsePlaced(seen.(string))
	}
	copied := m.runningCopy()
	recorded := markOf(copied, api.AnnotationPlaced)
	if copied != nil && len(api.Holders(m.Finalizers)) == 0 {
		recorded = cmp.Or(recorded, c.views.Target.Name)
	}
	return marks.ParsePlaced(recorded)
}

func (c *controller) observeMembers(u *unit) {
	facts := &u.facts.Unit
	facts.Arrived = true
	for _, m := range u.members {
		holders := api.Holders(m.Finalizers)
		facts.Resources, facts.Holders = append(facts.Resources, m.resource.Name), append(facts.Holders, holders...)
		facts.Anchor = cmp.Or(facts.Anchor, anchorOf(c.views.Resources, m.Object, u.claims))
		if m.resource.Role == kinds.Workload && !m.resource.RunOnce && len(holders) == 0 {
			facts.Arrived = false
		}
	}
	facts.Resources, facts.Holders = sortedSet(facts.Resources), sortedSet(facts.Holders)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// membersOf returns the originals that follow a Namespace's label. unseen is a synced resource whose objects cannot be read.
func membersOf(resources *workspace.Resources, namespace string) (members []member, unseen string, _ error) {
	if err := resources.Started(); err != nil {
		return nil, "", err
	}
	unseen = resources.Unpublished()
	all := resources.All()
	slices.SortFunc(all, func(a, b *workspace.Resource) int { return cmp.Compare(a.Name, b.Name) })
	for _, r := range all {
		if err := workspace.Listed(r.Upstream, namespace); queue.Quiet(err) {
			return nil, "", err
		} else if err != nil && r.Synced {
			unseen = r.Name
		}
		objects := r.Upstream.In(namespace)
		slices.SortFunc(objects, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
		for _, o := range objects {
			if followsNamespace(resources, member{o, r}) {
				members = append(members, member{o, r})
			}
		}
	}
	return members, unseen, nil
}

// followsNamespace is false of a claim that a workload with a label of its own names: it goes with that workload.
func followsNamespace(resources *workspace.Resources, m member) bool {
	object := marks.Object{Resource: m.resource.Name, Name: m.Name, Role: m.resource.Role, Listed: m.resource.Synced, Label: workspace.LabelOf(m.Object)}
	if object.Label.Set || !object.GoesByLabel() || m.Deleting || workspace.MirrorOf(m.Object) != nil {
		return false
	}
	return m.resource.Role != kinds.Claim || !resources.ClaimNamedBy(m.Namespace, m.Name, func(o *watch.Object) bool { return workspace.LabelOf(o).Somewhere() })
}

package placement

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// observeParts finds how ready a unit is in this cluster, and whether it may run in two.
func (c *controller) observeParts(ctx context.Context, u *unit) error {
	facts := &u.facts.Unit
	facts.Overlaps = true
	for _, m := range u.members {
		r := m.resource
		if r.Role == kinds.Dependency {
			continue
		}
		whole, err := r.Upstream.Load(ctx, m.Object)
		if err != nil {
			return err
		}
		facts.Overlaps = facts.Overlaps && (overlaps(r, whole.Content) || r.RunOnce && translate.Finished(whole.Content))
		if r.Role != kinds.Workload || r.RunOnce {
			continue
		}
		part := decision.Part{Name: r.Name + "/" + m.Name, Holders: api.Holders(m.Finalizers)}
		if cached := m.runningCopy(); cached != nil {
			copied, err := r.Cluster.Load(ctx, cached)
			if err != nil {
				return err
			}
			describePart(&part, r, whole.Content, copied.Content, facts.Label.Placed())
		}
		facts.Parts = append(facts.Parts, part)
	}
	return nil
}

func describePart(part *decision.Part, r *workspace.Resource, original, copied *unstructured.Unstructured, placed marks.Placed) {
	readiness := translate.ReadinessOf(r.Kind, copied)
	part.Ready, part.Wanted, part.Failed, part.State = readiness.Ready, readiness.Wanted, readiness.Failure != "", report.Shorten(readiness.String())
	part.Scales = len(r.PodSpecs) > 0 && translate.Replicas.Get(copied.Object) != nil
	if part.Scales && placed.Splits() {
		part.Whole = translate.ReadinessOf(r.Kind, original).Ready
	}
	// A copy that was made under an earlier split may have yet to get its new share.
	recorded := marks.ParsePlaced(copied.GetAnnotations()[api.AnnotationPlaced])
	part.Present = !part.Scales || !recorded.Splits() || slices.Equal(recorded.Members, placed.Members)
}

// overlaps reports whether an original may run in two clusters at once. What a custom kind runs cannot be told.
func overlaps(r *workspace.Resource, original *unstructured.Unstructured) bool {
	if r.Surges != nil {
		return r.Surges(original.Object) && !isSingle(r, original)
	}
	return len(r.PodSpecs) == 0 && catalog.Native(r.Served.Group) && !isSingle(r, original)
}

// Rehearsal finds out by dry runs whether this cluster would run some originals of a namespace, if it were among the chosen ones.
// It returns a queue.Problem for a refusal.
type Rehearsal func(ctx context.Context, originals []workspace.Ref, chosen marks.Placed) error

// rehearse notes why this cluster could not start a unit that it is asked to take.
func (c *controller) rehearse(ctx context.Context, u *unit) error {
	f := &u.facts
	if !f.IsAsked() || f.CannotStart != "" || c.rehearsal == nil {
		return nil
	}
	var originals []workspace.Ref
	for _, m := range u.members {
		originals = append(originals, m.ref())
	}
	for _, name := range u.claims {
		originals = append(originals, workspace.Ref{Resource: kinds.Claims, Namespace: u.namespace, Name: name})
	}
	chosen := f.Unit.Label.Placed()
	chosen = chosen.Only(append(slices.DeleteFunc(chosen.Names(), func(name string) bool { return f.Unit.Moves.From(name).To == f.Self.Name }), f.Self.Name))
	err := c.rehearsal(ctx, originals, chosen)
	if _, refused := errors.AsType[*queue.Problem](err); refused {
		f.CannotStart = report.Shorten(err.Error())
		return nil
	}
	return err
}

// copyChanged is told of each change in the cluster. The unit of a copy that is moving depends on how ready that is.
func (c *controller) copyChanged(change workspace.ResourceChange) {
	if !change.Resource.Cluster.Applied(change.Latest()) {
		return
	}
	if markOf(change.Resource.Upstream.Get(change.Namespace, change.Latest().Name), api.AnnotationMoves) != "" {
		c.queue.Add(change.Ref())
	} else if markOf(c.views.Upstream.Namespaces.Get("", change.Namespace), api.AnnotationMoves) != "" {
		c.queue.AddAfter(workspace.NamespaceRef(change.Namespace), gatherTime)
	}
}

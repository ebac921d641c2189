package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/decision/stages"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// refusals are the reasons for which an edit will not reach this cluster, however long it waits.
var refusals = []string{api.ReasonInvalid, api.ReasonRefused, api.ReasonNotAllowed, api.ReasonNameTaken, api.ReasonOverride}

// troubles returns the unit's objects that are not healthy on their revisions in this cluster, in a steady order.
func (c *controller) troubles(ctx context.Context, l *look) (troubles []stages.Trouble, _ error) {
	for _, ref := range slices.SortedFunc(maps.Keys(l.digests), func(a, b workspace.Ref) int {
		return cmp.Or(cmp.Compare(b.Resource, a.Resource), cmp.Compare(a.Name, b.Name))
	}) {
		t, err := c.troubleOf(ctx, l, ref)
		if err != nil {
			return nil, err
		} else if t.What != "" {
			t.What = report.Shorten(ref.Resource + "/" + ref.Name + " " + t.What)
			troubles = append(troubles, t)
		}
	}
	return troubles, nil
}

func (c *controller) troubleOf(ctx context.Context, l *look, ref workspace.Ref) (stages.Trouble, error) {
	r := c.views.Resources.Get(ref.Resource)
	if r == nil {
		return stages.Trouble{}, queue.ErrStale
	} else if err := r.Listed(ref.Namespace); err != nil {
		return stages.Trouble{}, err
	}
	original, cached := r.Upstream.Get(ref.Namespace, ref.Name), r.Cluster.Get(ref.Namespace, ref.Name)
	applied, _ := cached.Mark(api.AnnotationRevision)
	switch revision := l.digests[ref]; {
	case revision == "" && applied != "":
		return stages.Trouble{What: "has yet to be deleted"}, nil
	case revision == "" || r.Autoscales && l.Chosen.Splits():
		return stages.Trouble{}, nil
	case applied != revision || !workspace.Linked(original, cached) || cached.Deleting:
		return c.unapplied(l, ref, cached == nil), nil
	case r.Name == kinds.ConfigMaps:
		return stages.Trouble{}, nil
	}
	copied, err := r.Cluster.Load(ctx, cached)
	if err != nil {
		return stages.Trouble{}, err
	}
	readiness := translate.ReadinessOf(r.Kind, copied.Content)
	seconds, _ := strconv.ParseInt(copied.Text("spec.progressDeadlineSeconds"), 10, 32) // Most kinds have none.
	return stages.Trouble{
		What: translate.Unhealthy(r.Kind, copied.Content), Failed: readiness.Failure != "", FailedAt: readiness.FailedAt, Deadline: time.Duration(seconds) * time.Second,
	}, nil
}

// unapplied asks syncing why a copy lacks its revision. No change shows that it has been refused, so the unit looks again soon.
func (c *controller) unapplied(l *look, ref workspace.Ref, absent bool) stages.Trouble {
	outcome := c.copies.Outcome(ref, l.Memo.watch.Began())
	if outcome == nil && absent && ref.Resource == kinds.ConfigMaps {
		return stages.Trouble{} // It is kept upstream, or only another cluster's override names it.
	}
	l.After(time.Second)
	if problem, is := errors.AsType[*queue.Problem](outcome); is {
		return stages.Trouble{What: "cannot be applied: " + outcome.Error(), Refused: slices.Contains(refusals, problem.Reason)}
	}
	return stages.Trouble{What: "has yet to be applied"}
}

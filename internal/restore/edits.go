package restore

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// catchUpTime is how long after an edit of a spec a checkpoint covers it.
const catchUpTime = time.Second

// Edits lets the edit of a spec go down ahead of its checkpoint. Until that follows, the generation on the copy is the
// evidence. Its queue has one key.
type Edits struct {
	*queue.Queue[struct{}, struct{}]
	ledger *Ledger
	target *workspace.Target
}

// originalChanged is told of each change upstream.
func (e *Edits) originalChanged(c workspace.ResourceChange) {
	copied := c.Resource.Cluster.Get(c.Namespace, c.Latest().Name)
	switch kind := classify(c.Change.Change, copied, e.target.Name, c.Resource.Shown); {
	case kind == noOrder:
	case kind == specEdit && !e.target.Get().RestorePending():
		e.AddAfter(struct{}{}, catchUpTime)
	default:
		e.ledger.Changed()
	}
}

// Admit is a workspace.Guard. It pauses rather than take an edit back, unless an administrator has just allowed that.
func (e *Edits) Admit(ctx context.Context, p workspace.Proposal) error {
	if p.Running == nil || p.Trial || p.Original.GetGeneration() >= translate.UpstreamGeneration(p.Running.Content) ||
		workspace.UpstreamUID(p.Running.Object) != p.Original.GetUID() || e.target.Get().RestorePending() {
		return nil
	}
	live, err := p.Kind.Upstream.Fetch(ctx, p.Namespace, p.Name)
	switch {
	case err != nil:
		return err
	case live != nil && generation(live) == 0:
		return nil
	case !lostEdit(live, p.Kind.Cluster.Get(p.Namespace, p.Name)):
		return queue.ErrStale
	}
	return e.ledger.Pause(ctx, fmt.Sprintf("kcp has %s at generation %d, and the cluster has had generation %d",
		path.Join(p.Namespace, p.Resource, p.Name), generation(live), translate.UpstreamGeneration(p.Running.Content)))
}

// forgetLostEdits takes the evidence off each copy that has not been changed back yet. The cluster may refuse that change
// for good, and the copy must not cause a second pause.
func forgetLostEdits(ctx context.Context, resources *workspace.Resources) error {
	for _, r := range resources.All() {
		for _, copied := range r.Cluster.All() {
			original := r.Upstream.Get(r.Cluster.NamespaceOf(copied), copied.Name)
			if !workspace.Linked(original, copied) || copiedGeneration(copied) == 0 {
				continue
			}
			original, err := r.Upstream.Whole(ctx, original)
			if err == nil && lostEdit(original, copied) {
				_, err = r.Cluster.Annotate(ctx, copied, api.AnnotationUpstreamGeneration, "")
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

package namespace

import (
	"cmp"
	"context"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// place gives a place to an upstream Namespace without one: where it was, if it has lost its label, or else the default
// cluster. It returns queue.ErrStale after a write.
func (c *Controller) place(ctx context.Context, original, have *watch.Object) error {
	spec := c.target.Spec()
	if original == nil || original.Deleting || spec.Paused {
		return nil
	}
	if label := workspace.LabelOf(original); label.Set {
		if _, marked := original.Mark(api.AnnotationStays); marked && !label.Removed() {
			return c.markStay(ctx, original, "")
		}
		return nil
	}
	last, labelled := c.lastPlace(original, have)
	takes := spec.Default && !spec.Unschedulable
	if spec.Draining || !labelled && !takes {
		return nil
	}
	if err := c.fleet.Known(); err != nil {
		return err
	}
	holders, err := c.contents.holders(original.Name)
	switch stay := placement.Stay(c.target.Name, last, holders); {
	case err != nil:
		return err
	case takes && len(holders) == 0 && !c.mayRunElsewhere(original.Name, last):
		_, err := c.upstream.Label(ctx, original, api.LabelTarget, c.target.Name)
		return cmp.Or(err, queue.ErrStale)
	case labelled && len(stay.Members) > 0:
		return c.markStay(ctx, original, stay.String())
	}
	return nil
}

// mayRunElsewhere goes by the signs that are left of another cluster when its finalizers have been taken off.
func (c *Controller) mayRunElsewhere(namespace string, last placement.Placed) bool {
	return slices.ContainsFunc(c.fleet.Clusters(), func(other *placement.Cluster) bool {
		return other.Name != c.target.Name && (last.Has(other.Name) || c.contents.anchored(namespace, other.Name))
	})
}

func (c *Controller) markStay(ctx context.Context, original *watch.Object, placed string) error {
	_, err := c.upstream.Annotate(ctx, original, api.AnnotationStays, placed)
	return cmp.Or(err, queue.ErrStale)
}

// lastPlace reports whether a Namespace has had a label that placed it, and where, as far as that is known.
func (c *Controller) lastPlace(original, have *watch.Object) (last placement.Placed, labelled bool) {
	if seen, known := c.moves.Last(workspace.NamespaceRef(original.Name)); known {
		return placement.ParsePlaced(seen), seen != ""
	}
	choice, _ := original.Mark(api.AnnotationPlaced)
	switch {
	case have == nil || have.Deleting || workspace.RetainedIn(have) != "":
		return last, false
	case c.operators: // The operator's namespace shows nothing of upstream's, so the holders alone decide.
		return placement.ParsePlaced(choice), true
	case !workspace.Linked(original, have):
		return last, false
	}
	label := translate.LastLabel(have.Decode())
	label.Choice = choice
	return label.Placed(), label.Somewhere()
}

package restore

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// orderFields show every edit of an object that has a generation.
var orderFields = []string{"metadata.generation", "metadata.labels", "metadata.annotations", "metadata.ownerReferences"}

// MayBeOrder reports whether a change upstream could ask for one in the cluster. Those that the agent itself makes
// for every object cannot: its finalizer, a status, and a mirror that comes or goes.
func MayBeOrder(c watch.Change, target string) bool {
	before, after := c.Before, c.After
	switch {
	case c.Listed:
		return true
	case before == nil || after == nil:
		return !controller.IsMirror(c.Latest(), target)
	case c.CameOrWent() || before.Deleting != after.Deleting || after.Text("metadata.generation") == "":
		return true
	case after.Mentions("readinessGates"): // Their conditions go down from a Pod's status.
		return true
	}
	return !slices.Equal(controller.FinalizersWithout(before, target), controller.FinalizersWithout(after, target)) ||
		slices.ContainsFunc(orderFields, func(field string) bool { return before.Text(field) != after.Text(field) })
}

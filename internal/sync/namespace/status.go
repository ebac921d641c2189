package namespace

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// fillStatus tells a drain of the namespaces that have yet to go.
func (c *Controller) fillStatus(d *report.Draft) {
	if !d.Target.Spec.Draining && !d.Target.Spec.Removing {
		return
	}
	// No drain removes an orphan, and so none removes its namespace.
	if c.orphans.Count() == 0 {
		d.Left.AddEach(c.namespacesToGo())
	}
	if d.Target.Spec.Removing {
		d.Left.Add(c.access.Kept(), "the agent's RoleBinding in a namespace, which has its finalizer")
	}
}

func (c *Controller) namespacesToGo() (names []string) {
	namespaces := c.cluster
	for _, o := range namespaces.All() {
		if !namespaces.Applied(o) || o.Deleting || workspace.RetainedIn(o) != "" {
			continue
		}
		words := "the cluster's namespace " + o.Name
		if pods := c.contents.pods.In(namespaces.NamespaceOf(o)); len(pods) > 0 {
			words += fmt.Sprintf(", which has %d Pods", len(pods))
		}
		names = append(names, words)
	}
	return names
}

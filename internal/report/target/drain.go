package target

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Left is what a drain still has to remove.
type Left struct {
	Count int
	// Example is the one to look at first.
	Example string
}

// add counts some objects, of which the first ever added stays the example.
func (l *Left) add(count int, example string) {
	if l.Count == 0 && count > 0 {
		l.Example = example
	}
	l.Count += count
}

// addEach takes the first by name, so that the status stays the same while they do.
func (l *Left) addEach(objects []string) {
	if len(objects) > 0 {
		l.add(len(objects), slices.Min(objects))
	}
}

func left(w *workspace.Workspace, s Sources) (l Left) {
	l.addEach(heldOriginals(w))
	// Orphans are not waited for: no drain removes them, or their namespaces.
	if w.Orphans.Count() == 0 {
		l.addEach(namespacesToGo(w))
	}
	if w.Target.Moving() {
		return l
	}
	l.add(s.Bindings(), "the agent's RoleBinding in a namespace, which has its finalizer")
	l.add(s.Twins(), "a webhook's twin or a redirected CRD")
	return l
}

func heldOriginals(w *workspace.Workspace) (held []string) {
	for _, r := range w.Resources.All() {
		for _, o := range r.Upstream.All() {
			if !workspace.Holds(o, w.Target.Name) {
				continue
			}
			words := o.Namespace + "/" + r.Name + "/" + o.Name
			if copied := r.Cluster.Get(o.Namespace, o.Name); copied != nil && copied.Deleting {
				words += fmt.Sprintf(", which the cluster is deleting (finalizers %v)", copied.Finalizers)
			}
			held = append(held, words)
		}
	}
	return held
}

func namespacesToGo(w *workspace.Workspace) (names []string) {
	namespaces := w.Cluster.Namespaces
	for _, o := range namespaces.All() {
		if !namespaces.Applied(o) || o.Deleting || workspace.RetainedIn(o) != "" {
			continue
		}
		words := "the cluster's namespace " + o.Name
		if pods := w.Cluster.Pods.In(namespaces.NamespaceOf(o)); len(pods) > 0 {
			words += fmt.Sprintf(", which has %d Pods", len(pods))
		}
		names = append(names, words)
	}
	return names
}

// drained tells `syncer unregister` what it is waiting for.
func (f Facts) drained(pinned int) metav1.Condition {
	drained := metav1.Condition{Type: api.ConditionDrained, Status: metav1.ConditionFalse, Reason: "Draining", ObservedGeneration: f.Generation}
	var unread string
	if f.Unreadable != nil {
		unread = "Not everything can be read: " + f.Unreadable.Error()
	} else if f.Hidden != nil {
		unread = fmt.Sprintf("Not everything can be read: %v. %s", f.Hidden, api.GrantRights(f.Target))
	}
	switch {
	case f.Spec.Moving() && pinned > 0:
		first := f.Placement.Pinned[0]
		drained.Reason, drained.Message = api.ReasonPinned, fmt.Sprintf("%d pinned here, such as %s: %s. syncer status lists all.",
			pinned, path.Join(first.Namespace, first.Resource, first.Name), first.Message)
	case f.Left.Count > 0:
		drained.Message = strings.TrimSpace(fmt.Sprintf("%d objects are left, such as %s. %s", f.Left.Count, f.Left.Example, unread))
	case f.Unreadable != nil:
		drained.Message = unread
	case f.Hidden != nil:
		drained.Reason, drained.Message = api.ReasonMissingRights, unread
	case f.Orphans > 0:
		drained.Message = fmt.Sprintf("%d copies without an original stay in the cluster.", f.Orphans)
		fallthrough
	default:
		drained.Status, drained.Reason = metav1.ConditionTrue, "Drained"
	}
	return drained
}

package show

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// linger is how long a Node stays after its last Pod, so that it does not come and go when a lone Pod is replaced.
const linger = 5 * time.Minute

// nodes shows the outlines of the Nodes that run a workspace's Pods. It goes by the Pods in the cluster, since a user can write any
// nodeName upstream.
type nodes struct {
	writer writer
	// cluster is the one cache that all workspaces share. It has only the outlines.
	cluster   apply.Client
	resources *workspace.Resources
	lineage   *workspace.Lineage
	add       func(name string)
	// vacated has, for each Node that is to be shown, the time at which it lost its last Pod. That is zero while it has one.
	vacated sync.Map
}

func setupNodes(ctx context.Context, views *workspace.Views, reporter *report.Reporter, r resources.Resource) {
	n := &nodes{cluster: views.Cluster.Noted(ctx, "outlines", r.GroupVersionResource, noteOutline), resources: views.Resources, lineage: views.Lineage}
	work := report.ObjectQueue(reporter, "show", 1, n.reconcile)
	n.add = func(name string) { work.Add(workspace.Ref{Resource: r.Name, Name: name}) }
	n.writer = watchUpstream(ctx, views, reporter, r, n.add)

	views.Health.Require(ctx, n.cluster)
	n.cluster.OnAnyChange(ctx, n.nodeChanged)
	views.Resources.Upstream.Add(ctx, n.podChanged)
	views.Resources.Cluster.Add(ctx, n.podChanged)
	views.Target.Edits.Add(ctx, func(api.Switches) {
		for name := range n.vacated.Range {
			n.add(name.(string))
		}
	})
}

func (n *nodes) nodeChanged(change watch.Change) {
	name := change.Latest().Name
	if _, shown := n.vacated.Load(name); shown && (change.CameOrWent() || !slices.Equal(change.Before.Notes, change.After.Notes)) {
		n.add(name)
	}
}

// podChanged is told of each change on either side.
func (n *nodes) podChanged(change workspace.ResourceChange) {
	if change.Resource.Name != kinds.Pods {
		return
	}
	node := nodeOf(change.Latest())
	if node == "" {
		node = nodeOf(change.Resource.Cluster.Get(change.Namespace, change.Latest().Name))
	}
	if node != "" && (change.After == nil || !n.inUse(node)) {
		n.add(node)
	}
}

func (n *nodes) inUse(name string) bool {
	since, shown := n.vacated.Load(name)
	return shown && since.(time.Time).IsZero()
}

// nodeOf takes nil.
func nodeOf(pod *watch.Object) string {
	if pod == nil {
		return ""
	}
	return pod.Text("spec.nodeName")
}

func (n *nodes) reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[struct{}]) error {
	if err := n.cluster.Listed(""); err != nil {
		return err
	}
	runs, err := n.runsPod(ctx, ref.Name)
	if err != nil {
		return err
	}
	if runs {
		n.vacated.Store(ref.Name, time.Time{})
	} else if n.inUse(ref.Name) {
		n.vacated.Store(ref.Name, time.Now())
	}
	if since, shown := n.vacated.Load(ref.Name); !runs {
		if !shown || time.Since(since.(time.Time)) >= linger {
			n.vacated.Delete(ref.Name)
			return n.writer.show(ctx, ref, nil)
		}
		turn.After(time.Until(since.(time.Time).Add(linger)))
	}
	node := n.cluster.Get("", ref.Name)
	if node == nil {
		return n.writer.show(ctx, ref, nil)
	}
	local := &unstructured.Unstructured{}
	if err := local.UnmarshalJSON([]byte(node.Notes[0])); err != nil {
		return err
	}
	return n.writer.show(ctx, ref, local)
}

// runsPod reports whether a Node has a Pod that the workspace can see.
func (n *nodes) runsPod(ctx context.Context, node string) (bool, error) {
	pods, err := n.resources.OfKind("v1", "Pod")
	if pods == nil {
		return false, err
	}
	if err := pods.Listed(""); err != nil {
		return false, err
	}
	for _, visible := range pods.Upstream.All() {
		pod, loadErr := pods.Cluster.Whole(ctx, pods.Cluster.Get(visible.Namespace, visible.Name))
		if err = queue.Worst(err, loadErr); nodeOf(pod) != node {
			continue
		}
		own, _, ownErr := n.lineage.Own(ctx, pods, visible.Namespace, visible.Name)
		if own != nil {
			return true, nil
		}
		err = queue.Worst(err, ownErr)
	}
	return false, err
}

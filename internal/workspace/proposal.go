package workspace

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Proposal is a copy that the agent is about to make or change.
type Proposal struct {
	Ref
	Kind *Resource
	// Original is the upstream object, and Want its translation.
	Original, Want *unstructured.Unstructured
	// Running is what the cluster has now, or nil.
	Running *apply.Object
	// Trial says that the write upstream is only being judged, so a Guard must change nothing and wait for nothing.
	Trial bool
}

// Try sends the copy to the cluster as a dry run, and returns the cluster's answer or its refusal.
func (p Proposal) Try(ctx context.Context) (apply.Tried, error) {
	var over *watch.Object
	if p.Running != nil {
		over = p.Running.Object
	}
	return p.Kind.Cluster.Try(ctx, p.Want, over)
}

// Guard lets a feature refuse a Proposal with a queue.Problem, or hold it back with queue.ErrWaiting or queue.ErrStale.
// The running copy then stays as it is, its tokens are renewed, and its status still goes up.
type Guard func(context.Context, Proposal) error

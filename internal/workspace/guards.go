package workspace

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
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

// Guard lets a feature refuse a Proposal with a queue.Problem, or hold it back with queue.ErrWaiting or queue.ErrStale.
// The running copy then stays as it is, its tokens are renewed, and its status still goes up.
type Guard func(context.Context, Proposal) error

// Guards are those of one workspace. All are added before any queue starts.
type Guards struct{ all []Guard }

// Add puts a Guard after the others.
func (g *Guards) Add(guard Guard) { g.all = append(g.all, guard) }

// Admit returns the first objection.
func (g *Guards) Admit(ctx context.Context, p Proposal) error {
	for _, guard := range g.all {
		if err := guard(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

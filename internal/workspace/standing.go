package workspace

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Standing is what stages mean for one object in this cluster. The zero Standing holds nothing back.
type Standing struct {
	// Revision is to be recorded on the copy.
	Revision string
	// Waits says that the copy must keep what it has, but for its replicas.
	Waits bool
	// Halt says why the original's edits will not reach all clusters.
	Halt string
}

// Stager returns the Standing of an object. The original is nil if it is gone or going, and the copy is nil if there is none. It may
// return queue.ErrWaiting.
type Stager func(ctx context.Context, r *Resource, ref Ref, original *apply.Object, copied *watch.Object) (Standing, error)

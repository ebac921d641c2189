// Package unregister takes a cluster out of a workspace. It has three ways, by what is still alive: the agent
// drains the cluster; the workspace is freed of a dead cluster; or the cluster is cleaned of a dead workspace.
// Each first says what it would do, and none deletes a claim.
package unregister

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
)

const pollInterval = 500 * time.Millisecond

// Request says which cluster leaves which workspace, and how.
type Request struct {
	Target string
	// Upstream is nil where the workspace is gone. Cluster is nil where it is not to be cleaned from here.
	Upstream, Cluster *connect.Server
	// UpstreamSource is what Upstream was opened from.
	UpstreamSource connect.Source
	// Force frees the workspace's objects without the agent.
	Force bool
	// Origin picks the workspace's objects in the cluster. It may be empty where it can be found out.
	Origin string
	// Kinds are the agent's settings, for what they say about custom kinds.
	Kinds []config.Kind
	// Timeout bounds the work, which starts when it has been confirmed.
	Timeout time.Duration

	// registered says that the workspace had the SyncTarget.
	registered bool
	// synced are the resources in the SyncTarget's status. Discovery shows a new CRD seconds after its objects exist.
	synced []schema.GroupVersionResource

	Out io.Writer
	// Confirm is asked once, after the plan has been written to Out.
	Confirm func() bool
}

// ErrDeclined says that the user did not confirm, and that nothing was changed.
var ErrDeclined = errors.New("nothing was changed")

// step is a part of the work that has been planned, and described to the user.
type step func(context.Context) error

// Run plans, asks and then acts. It can be run again after a failure.
func (r *Request) Run(ctx context.Context) error {
	if r.Upstream != nil {
		target, err := r.syncTarget(ctx)
		if err != nil {
			return err
		} else if target != nil && target.Spec.Workspaces != nil {
			return r.leaveHome(ctx)
		} else if err := r.refuseKept(ctx, target); err != nil {
			return err
		}
	}
	return r.carryOut(ctx, r.planUpstream, r.planWebhooks, r.planTokens, r.planCluster, r.planUninstall)
}

// carryOut takes the cluster out of one workspace.
func (r *Request) carryOut(ctx context.Context, plans ...func(context.Context) (step, error)) error {
	if err := r.findOrigin(ctx); err != nil {
		return err
	}
	guard, err := r.planServed(ctx)
	if err != nil {
		return err
	}
	var steps []step
	for _, plan := range plans {
		s, err := plan(ctx)
		if err != nil {
			return err
		} else if s != nil {
			steps = append(steps, s)
		}
	}
	if len(steps) == 0 {
		r.say("Nothing of %s is left to remove.", r.Target)
		return nil
	}
	if !r.Confirm() {
		return ErrDeclined
	}
	if guard != nil {
		steps = slices.Insert(steps, 0, guard)
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	for _, s := range steps {
		if err := s(ctx); err != nil {
			return err
		}
	}
	r.say("Unregistered %s.", r.Target)
	return nil
}

func (r *Request) say(format string, args ...any) { _, _ = fmt.Fprintf(r.Out, format+"\n", args...) }

func (r *Request) list(heading string, objects []find.Object) {
	if len(objects) > 0 {
		r.say("%s:", heading)
	}
	for _, o := range objects {
		r.say("  %s", o)
	}
}

// await polls until nothing is pending, and says what is whenever that changes.
func (r *Request) await(ctx context.Context, pending func() (string, error)) error {
	for last := ""; ; {
		now, err := pending()
		if err != nil && ctx.Err() == nil && !connect.Transient(err) {
			return err
		}
		if err == nil && now == "" {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			now = err.Error()
		}
		if (err == nil || ctx.Err() == nil) && now != last {
			r.say("Waiting: %s", now)
			last = now
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting (%s)", cmp.Or(last, "the server did not answer within --timeout"))
		case <-time.After(pollInterval):
		}
	}
}

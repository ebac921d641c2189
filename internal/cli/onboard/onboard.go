// Package onboard registers a cluster in every workspace under a path, and gives its installed agent their credentials.
// It keeps no state: a workspace is done when the cluster has its Secret, which is written last.
package onboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/register"
	"github.com/kcp-syncer/syncer/internal/cli/unregister"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	workspacesAtOnce = 8
	// workspaceTimeout keeps one that hangs, as on a webhook of its own, from holding up the others for good.
	workspaceTimeout = 3 * time.Minute
)

// Request says which workspaces get which cluster.
type Request struct {
	// Register is what each of them gets. It has one kubeconfig, whose user administers them all.
	Register register.Request
	Under    string
	// Selector is for the labels of Workspaces. Those within one that it passes over still count.
	Selector string
	// Every is the pause between two passes, or zero for one pass.
	Every time.Duration
	Out   io.Writer
}

// Run returns after one pass, with an error if any workspace has failed. With Every, only a failure to begin ends it.
func (r *Request) Run(ctx context.Context) error {
	selector, err := labels.Parse(r.Selector)
	switch under := logicalcluster.NewPath(r.Under); {
	case err != nil:
		return fmt.Errorf("--selector: %w", err)
	case !under.IsValid() || under == logicalcluster.Wildcard:
		return fmt.Errorf("--under %q: give a workspace's path, such as root:teams", r.Under)
	case len(r.Register.FromKubeconfig) != 1:
		return errors.New("give one --from-kubeconfig, whose user administers all those workspaces")
	case r.Register.ToKubeconfig == "" && r.Register.ToContext == "":
		return errors.New("the agent's settings are read from its cluster, and the credentials written there: give --to-kubeconfig")
	}
	for first := true; ; first = false {
		p := &pass{Request: r, selector: selector}
		if err = p.run(ctx); err == nil && r.Every <= 0 && p.failed.Load() > 0 {
			return fmt.Errorf("%d failed, as listed above: the others are done, and this can be run again", p.failed.Load())
		} else if r.Every <= 0 || err != nil && first {
			return err
		} else if err != nil && ctx.Err() == nil {
			p.say("Failed: %v", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(r.Every):
		}
	}
}

// pass reads the kubeconfigs and the agent anew, since any of them may have changed.
type pass struct {
	*Request
	selector labels.Selector
	adder    *register.Adder
	cluster  *connect.Server

	added, failed atomic.Int32
	mu            sync.Mutex
}

func (p *pass) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = fmt.Fprintln(p.Out, printable.Line(fmt.Sprintf(format, args...)))
}

func (p *pass) fail(err error) {
	p.failed.Add(1)
	p.say("Failed: %v", err)
}

func (p *pass) open(path string) (*connect.Server, error) {
	return connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: p.Register.FromKubeconfig[0], Context: p.Register.FromContext, Path: path, Patient: true})
}

func (p *pass) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if p.adder, err = register.NewAdder(ctx, p.Register); err != nil {
		return err
	}
	if p.cluster, err = connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: p.Register.ToKubeconfig, Context: p.Register.ToContext}); err != nil {
		return err
	}
	defer p.cluster.Close()
	kcp, err := p.open(p.Under)
	if err != nil {
		return err
	}
	defer kcp.Close()
	tree, err := newTree(kcp)
	if err != nil {
		return err
	}
	var work errgroup.Group
	work.SetLimit(workspacesAtOnce)
	attempt := func(w treeNode, step func(context.Context, treeNode) error) {
		work.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, workspaceTimeout)
			defer cancel()
			if err := step(ctx, w); err != nil {
				p.fail(fmt.Errorf("%s: %w", w.path, err))
			}
			return nil // The others go on.
		})
	}
	var served, early int
	err = tree.walk(ctx, logicalcluster.NewPath(p.Under), logicalcluster.NewPath(p.Under), func(w treeNode) {
		switch has := p.adder.Serves(w.Spec.Cluster); {
		case has && w.DeletionTimestamp != nil && !p.Register.DryRun:
			attempt(w, p.release)
		case has:
			served++
		case w.DeletionTimestamp != nil || !p.selector.Matches(labels.Set(w.Labels)):
		case !w.ready():
			early++
		default:
			attempt(w, func(ctx context.Context, w treeNode) error { return p.add(ctx, kcp, w) })
		}
	}, p.fail)
	if _ = work.Wait(); err == nil && (p.Every <= 0 || p.added.Load() > 0) {
		p.say("Under %s: %d new, %d served already, %d not ready yet.", p.Under, p.added.Load(), served, early)
	}
	return err
}

// add goes by the name of the logical cluster, so that the administrator's token reaches no mount. The Workspace that gives
// that name is in a tenant's hands.
func (p *pass) add(ctx context.Context, kcp *connect.Server, w treeNode) error {
	if err := kcp.ConfirmPath(ctx, w.path, logicalcluster.Name(w.Spec.Cluster)); err != nil {
		return kcp.Explain(err)
	}
	objects, err := p.adder.Add(ctx, config.Workspace{Kubeconfig: p.Register.FromKubeconfig[0], Context: p.Register.FromContext, Path: w.Spec.Cluster}, w.Spec.Cluster)
	if err != nil {
		return err
	}
	done := "Would register"
	if !p.Register.DryRun {
		if done, err = "Registered", p.apply(ctx, objects); err != nil {
			return err
		}
	}
	p.added.Add(1)
	p.say("%s %s in %s.", done, p.Register.SyncTargetName, w.path)
	return nil
}

func (p *pass) apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, u := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
		options := metav1.ApplyOptions{FieldManager: api.FieldManager + "-onboard", Force: true}
		if _, err := p.cluster.Dynamic.Resource(resource).Namespace(u.GetNamespace()).Apply(ctx, u.GetName(), u, options); err != nil {
			return fmt.Errorf("applying the %s %s: %w", u.GetKind(), u.GetName(), p.cluster.Explain(err))
		}
	}
	return nil
}

// release lets kcp finish deleting a workspace. Its copies stay, as they do when any other is deleted.
func (p *pass) release(ctx context.Context, w treeNode) error {
	server, err := p.open(w.Spec.Cluster)
	if err != nil {
		return err
	}
	defer server.Close()
	// A Workspace with another party's finalizer goes on working, and so does its agent.
	deleting := func() (bool, error) {
		_, err := workspace.WorkspaceUID(ctx, server)
		if is := errors.Is(err, workspace.ErrWorkspaceDeleting); is || connect.Denied(err) {
			return is, nil // One that refuses has gone meanwhile.
		}
		return false, err
	}
	if is, err := deleting(); !is {
		return err
	}
	count, err := unregister.Release(ctx, server, p.Register.SyncTargetName)
	if err != nil {
		if still, unknown := deleting(); !still && unknown == nil {
			return nil
		}
	} else if count > 0 {
		p.say("Let go of what %s held in %s, which is being deleted. Its copies stay until you unregister it.", p.Register.SyncTargetName, w.path)
	}
	return err
}

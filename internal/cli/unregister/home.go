package unregister

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const workspacesAtOnce = 8

// refuseKept refuses a SyncTarget that onboard would put back. It takes nil.
func (r *Request) refuseKept(ctx context.Context, target *api.SyncTarget) error {
	if target == nil || target.FromHome().Unselected || !connect.IsLogicalCluster(target.FromHome().Home) {
		return nil
	}
	name := target.FromHome().Home
	home, err := r.Upstream.In(logicalcluster.NewPath(name))
	if err != nil {
		return err
	}
	if _, err := home.Metadata.Resource(api.SyncTargets).Get(ctx, r.Target, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("%s comes from a home, and onboard would register it again. To take it out of this workspace, first label the Workspace "+
		"so that the home's selector no longer matches. To take it out of all, run this in the home, with --from-cluster %s", r.Target, name)
}

// leaveHome takes the cluster out of every workspace that it has from this home, and then out of the home.
func (r *Request) leaveHome(ctx context.Context) error {
	entries, err := workspace.ReadMailbox(ctx, r.Upstream, r.Target)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e *mailbox.Entry) bool { return !e.Live() && r.Cluster == nil })
	slices.SortFunc(entries, func(a, b *mailbox.Entry) int { return cmp.Compare(a.Path, b.Path) })
	if r.Force {
		r.say("This is the home of %s. The objects of these workspaces will be freed of it, whatever still runs there:", r.Target)
	} else {
		r.say("This is the home of %s. The workloads of these workspaces will be deleted from it; claims are retained there, and the originals stay:", r.Target)
	}
	for _, e := range entries {
		if e.Live() {
			r.say("  %s", printable.Line(e.Path))
		}
	}
	r.say("Its SyncTargets will be deleted, with its agent's rights.")
	if !r.Confirm() {
		return ErrDeclined
	}
	stop := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}, "spec": {"unschedulable": true, "paused": null}}`, api.AnnotationUnregistering)
	if _, err := r.Upstream.Metadata.Resource(api.SyncTargets).Patch(ctx, r.Target, types.MergePatchType, stop, metav1.PatchOptions{}); err != nil {
		return r.Upstream.Explain(err)
	}
	if failed := r.leaveAll(ctx, entries); failed > 0 {
		return fmt.Errorf("%d of %d workspaces were passed over, so %s stays in the home: mend each and run this again. To give one up, delete its Secret in the home's Namespace %s",
			failed, len(entries), r.Target, mailbox.Namespace(r.Target))
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if err := r.dropHome(ctx); err != nil {
		return err
	}
	r.say("Unregistered %s.", r.Target)
	return nil
}

// leaveAll names each workspace when it is done or has failed, and returns the number of the latter.
func (r *Request) leaveAll(ctx context.Context, entries []*mailbox.Entry) (failed int) {
	var work errgroup.Group
	work.SetLimit(workspacesAtOnce)
	var mu sync.Mutex
	ended := 0
	for _, e := range entries {
		work.Go(func() error {
			err := r.leave(ctx, e)
			mu.Lock()
			defer mu.Unlock()
			outcome := "Left " + e.Path + "."
			if ended++; err != nil {
				failed, outcome = failed+1, fmt.Sprintf("Passed over %s, of the Secret %s: %v", e.Path, mailbox.SecretName(e.LogicalCluster), err)
			}
			r.say("[%d/%d] %s", ended, len(entries), printable.Line(outcome))
			return nil // The others go on.
		})
	}
	_ = work.Wait()
	return failed
}

// leave deletes the workspace's Secret in the home last, so that a second run finds what is left to do.
func (r *Request) leave(ctx context.Context, e *mailbox.Entry) (err error) {
	one := &Request{Target: r.Target, Cluster: r.Cluster, Force: r.Force, Kinds: r.Kinds, Timeout: r.Timeout, Out: io.Discard, Confirm: func() bool { return true }}
	if e.Live() {
		if one.Upstream, err = r.Upstream.In(logicalcluster.NewPath(e.LogicalCluster)); err != nil {
			return err
		}
	}
	if r.Cluster != nil {
		if one.Origin, err = r.installedOrigin(ctx, e.LogicalCluster); err != nil {
			return err
		}
	}
	if e.Live() || one.Origin != "" {
		if err := one.carryOut(ctx, one.planUpstream, one.planWebhooks, one.planCluster, one.planUninstall); err != nil {
			return err
		}
	}
	secret := metav1.ObjectMeta{Namespace: mailbox.Namespace(r.Target), Name: mailbox.SecretName(e.LogicalCluster)}
	return find.DeleteAll(ctx, r.Upstream, []find.Object{{Resource: secrets, ObjectMeta: secret}})
}

// installedOrigin returns the origin of the cluster's credential for a workspace, or nothing if it has none.
func (r *Request) installedOrigin(ctx context.Context, logicalCluster string) (string, error) {
	credentials, err := r.listCredentials(ctx)
	for _, o := range credentials {
		if origin, named := strings.CutPrefix(o.Name, install.WorkspaceName("")); named && o.Annotations[api.AnnotationWorkspace] == logicalCluster {
			return origin, nil
		}
	}
	return "", err
}

// dropHome deletes the agent's credential for the home, with an agent that has no other, and then the home's SyncTarget.
func (r *Request) dropHome(ctx context.Context) error {
	doomed, err := r.homeParts(ctx)
	if err != nil {
		return err
	}
	target, err := r.syncTarget(ctx)
	if err != nil {
		return err
	}
	if err := find.DeleteAll(ctx, r.Cluster, doomed); err != nil {
		return err
	}
	if err := r.deleteSyncTarget(ctx); err != nil {
		return err
	}
	return r.awaitCollected(ctx, target)
}

// homeParts returns what the cluster has only for the sake of this home.
func (r *Request) homeParts(ctx context.Context) (parts []find.Object, _ error) {
	if r.Cluster == nil {
		return nil, nil
	}
	home, _, homeErr := workspace.Locate(ctx, r.Upstream)
	credentials, credentialsErr := r.listCredentials(ctx)
	installed, installedErr := r.listInstalled(ctx)
	if err := cmp.Or(homeErr, credentialsErr, installedErr); err != nil {
		return nil, err
	}
	for _, secret := range find.Filter(credentials, func(o find.Object) bool { return o.Name == api.HomeName(r.Target) }) {
		// Agents in two namespaces may share a name, and have two homes.
		agent, err := install.Find(ctx, install.Query{Target: r.Target, Namespace: secret.Namespace, Cluster: r.Cluster})
		if err == nil && (agent.Home == nil || agent.Home.LogicalCluster != home) {
			continue
		} else if err != nil && !errors.As(err, new(install.NotFound)) {
			return nil, err
		}
		if len(find.Filter(credentials, func(o find.Object) bool { return o.Namespace == secret.Namespace })) == 1 {
			parts = append(parts, r.sharedParts(installed, secret.Namespace)...)
		}
		if left := len(agent.Credentials); left > 0 {
			r.say("Note: the agent still serves %d workspaces that this home does not list. Unregister it in each of those.", left)
		}
		parts = append(parts, secret)
	}
	return parts, nil
}

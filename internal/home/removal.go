package home

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/remains"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// removalStep is the time between two looks at what is left of a deleted workspace.
const removalStep = 2 * time.Second

// beginRemoval marks the workspace's Secret, which ends its syncing, and lets a later agent finish the removal. It does not take
// the home's word alone: the workspace must also be closed to the agent.
func (f *fetcher) beginRemoval(ctx context.Context, entry *mailbox.Entry, have *installation) error {
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: filepath.Join(f.config.Options.CredentialsDir, have.cached.Name)})
	if err != nil {
		return err
	}
	defer server.Close()
	switch _, err := workspace.WorkspaceUID(ctx, server); {
	case err == nil:
		return errors.New("the home says that it was deleted, but it still answers, so its workloads stay")
	case !errors.Is(err, workspace.ErrWorkspaceDeleting) && !connect.Denied(server.Excuse(ctx, err)):
		return err
	}
	klog.FromContext(ctx).Info("Removing a deleted workspace; its claims are retained", "path", entry.Path, "origin", have.Origin)
	_, err = f.installed.Annotate(ctx, have.cached, api.AnnotationDeleted, entry.Deleted)
	return err
}

// remove takes one step. The Secret goes last, since it is the order.
func (f *fetcher) remove(ctx context.Context, have *installation, turn *queue.Turn[struct{}]) error {
	if f.config.Serves(have.Origin) {
		turn.After(removalStep / 4)
		return nil
	}
	// A new Cleaner each time takes no offence at what the last steps of the syncing have made again.
	cleaner := &remains.Cleaner{Cluster: f.config.Cluster, Origin: have.Origin, Target: f.view.name, Resources: f.copiedResources()}
	if going, err := cleaner.Step(ctx); err != nil || len(going) > 0 {
		turn.After(removalStep)
		return err
	}
	beside := func(resource schema.GroupVersionResource, name string) find.Object {
		return find.Object{Resource: resource, ObjectMeta: metav1.ObjectMeta{Namespace: f.config.Options.AgentNamespace, Name: name}}
	}
	err := find.DeleteAll(ctx, f.config.Cluster, []find.Object{
		beside(workspace.Services, api.DNSName(have.Origin)),
		beside(coordinationv1.SchemeGroupVersion.WithResource("leases"), api.CheckpointName(have.Origin)),
		beside(workspace.Secrets, credentials.RenewedName(have.cached.Name)),
		beside(workspace.Secrets, have.cached.Name),
	})
	if err == nil {
		klog.FromContext(ctx).Info("Removed a deleted workspace", "origin", have.Origin)
	}
	return err
}

// copiedResources are those of which the agent may have made objects, and may delete them.
func (f *fetcher) copiedResources() []schema.GroupVersionResource {
	all := sets.New(workspace.ConfigMaps, workspace.Secrets, networkingv1.SchemeGroupVersion.WithResource("networkpolicies"))
	for _, r := range f.config.Discovery.Wanted().All {
		if r.Synced && r.Err == nil {
			all.Insert(r.GroupVersionResource)
		}
	}
	return all.UnsortedList()
}

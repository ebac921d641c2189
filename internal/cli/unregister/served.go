package unregister

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/remains"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// answerWithin is how long kcp has to answer the agent's credential, and an agent to repair a Namespace.
const answerWithin = 5 * time.Second

// planServed keeps a workspace that still has this cluster from being cleaned out of it. The agent's credential shows that
// at once. If there is none, the step that is returned looks for an agent at work.
func (r *Request) planServed(ctx context.Context) (step, error) {
	if r.Cluster == nil || r.Origin == "" {
		return nil, nil
	}
	w, found, err := r.installedWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	if found && r.Upstream != nil {
		id, err := workspace.Identify(ctx, r.Upstream)
		if err != nil || id.Name.String() == w.LogicalCluster {
			return nil, r.Upstream.Explain(err) // It is the workspace from which the cluster is taken out first.
		}
	}
	if found {
		switch err := r.readTargetAsAgent(ctx, w); {
		case err == nil:
			return nil, fmt.Errorf("the workspace %s, of the origin %s, still has the SyncTarget %s, so nothing was changed: "+
				"check --origin, or take the cluster out of that workspace with its --from-kubeconfig", w.LogicalCluster, r.Origin, r.Target)
		case connect.Denied(err):
			return nil, nil
		case r.Upstream == nil:
			return nil, fmt.Errorf("the agent has a credential for the workspace %s, and it cannot be told from here whether that workspace is gone, so nothing "+
				"was changed: %w. If it is gone for good, delete the Secret %s in the agent's namespace, and run this again", w.LogicalCluster, err, install.WorkspaceName(r.Origin))
		}
	}
	if r.Upstream != nil {
		return nil, nil
	}
	return r.probeForAgent, nil
}

// installedWorkspace returns the workspace of the origin, if the cluster has a credential for it.
func (r *Request) installedWorkspace(ctx context.Context) (_ install.Credential, found bool, _ error) {
	credentials, err := r.listCredentials(ctx)
	i := slices.IndexFunc(credentials, func(o find.Object) bool { return o.Name == install.WorkspaceName(r.Origin) })
	if err != nil || i < 0 {
		return install.Credential{}, false, err
	}
	return install.FindCredential(ctx, r.Cluster, credentials[i].Namespace, r.Origin)
}

func (r *Request) readTargetAsAgent(ctx context.Context, w install.Credential) error {
	server, user, err := w.Access()
	if err != nil {
		return err
	}
	kubeconfig, err := install.Kubeconfig(server, user)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "syncer-unregister-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, install.WorkspaceName(w.Origin))
	if err := os.WriteFile(file, kubeconfig, 0o600); err != nil {
		return err
	}
	upstream, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: file})
	if err != nil {
		return err
	}
	defer upstream.Close()
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	_, err = upstream.Metadata.Resource(api.SyncTargets).Get(ctx, r.Target, metav1.GetOptions{})
	return upstream.Excuse(ctx, err)
}

// probeForAgent takes the agent's stamp off the workspace's namespaces, which harms no workload. An agent that serves the
// workspace puts it back.
func (r *Request) probeForAgent(ctx context.Context) error {
	spaces, err := find.All(ctx, r.Cluster, api.LabelOrigin+"="+r.Origin, workspace.Namespaces)
	spaces = slices.DeleteFunc(spaces, func(o find.Object) bool { return !remains.MadeByAgent(&o.ObjectMeta) || o.DeletionTimestamp != nil })
	if err != nil || len(spaces) == 0 {
		return err
	}
	unstamp := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, api.AnnotationApplied)
	for _, ns := range spaces {
		_, err := r.Cluster.Metadata.Resource(workspace.Namespaces).Patch(ctx, ns.Name, types.MergePatchType, unstamp, metav1.PatchOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return r.Cluster.Explain(err)
		}
	}
	r.say("Making sure that no agent serves the origin %s.", r.Origin)
	for end := time.Now().Add(answerWithin); time.Now().Before(end); time.Sleep(pollInterval) {
		spaces, err := find.All(ctx, r.Cluster, api.LabelOrigin+"="+r.Origin, workspace.Namespaces)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(spaces, func(o find.Object) bool {
			return o.DeletionTimestamp == nil && o.Annotations[api.AnnotationApplied] != ""
		}); i >= 0 {
			return r.stillServed("keeps the namespace " + spaces[i].Name + " up to date, so nothing was deleted")
		}
	}
	return nil
}

func (r *Request) stillServed(evidence string) error {
	return fmt.Errorf("cluster: an agent still serves the origin %s, and %s: check --origin, or give that workspace's --from-kubeconfig. "+
		"If the workspace is gone for good, delete the Secret %s or take the workspace out of the agent's settings, and run this again",
		r.Origin, evidence, install.WorkspaceName(r.Origin))
}

package unregister

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// findOrigin works the origin out from the workspace, or else takes the only one that the cluster knows of.
func (r *Request) findOrigin(ctx context.Context) error {
	if r.Cluster == nil || r.Origin != "" {
		return nil
	}
	if r.Upstream != nil {
		id, err := workspace.Identify(ctx, r.Upstream)
		if err != nil {
			return r.Upstream.Explain(err)
		}
		r.Origin = id.Origin(r.Target)
		return r.checkOrigin(ctx)
	}
	spaces, err := find.All(ctx, r.Cluster, api.LabelOrigin, workspace.Namespaces)
	if err != nil {
		return err
	}
	credentials, err := r.listCredentials(ctx)
	if err != nil {
		return err
	}
	r.Origin, err = onlyOrigin(r.Target, spaces, credentials)
	return err
}

// onlyOrigin returns that of the target's one workspace, or nothing if the cluster has none at all. A workspace may have a
// credential and no namespace, or the reverse.
func onlyOrigin(target string, spaces, credentials []find.Object) (string, error) {
	// An origin that does not follow from the target's name is another target's, or one that the operator has set.
	ours, others := map[string]string{}, map[string]string{}
	for _, ns := range spaces {
		hash, workspace := ns.Labels[api.LabelOrigin], ns.Annotations[api.AnnotationWorkspace]
		if hash == origin.Of(logicalcluster.Name(workspace), "", target) {
			ours[hash] = workspace
		} else {
			others[hash] = workspace
		}
	}
	for _, secret := range credentials {
		if hash, named := strings.CutPrefix(secret.Name, install.WorkspaceName("")); named {
			ours[hash] = cmp.Or(secret.Annotations[api.AnnotationWorkspace], ours[hash], others[hash], "unknown")
		}
	}
	if len(ours) == 1 {
		return slices.Collect(maps.Keys(ours))[0], nil
	}
	maps.Copy(others, ours)
	var choices []string
	for _, hash := range slices.Sorted(maps.Keys(others)) {
		choices = append(choices, fmt.Sprintf("%s (workspace %s)", hash, others[hash]))
	}
	if choices == nil {
		return "", nil
	}
	return "", fmt.Errorf("cluster: say with --origin which workspace to remove; it has %s", strings.Join(choices, ", "))
}

// checkOrigin notices an origin that the operator has set. A workspace can write its SyncTarget's status, so
// that must never choose what is deleted in the cluster.
func (r *Request) checkOrigin(ctx context.Context) error {
	target, err := r.syncTarget(ctx)
	if target == nil || target.Status.Origin == "" || target.Status.Origin == r.Origin {
		return err
	}
	return fmt.Errorf("upstream: the SyncTarget %s shows the origin %q, and the workspace's own is %s: "+
		"give --origin, with the one from the agent's config file if that sets one", r.Target, target.Status.Origin, r.Origin)
}

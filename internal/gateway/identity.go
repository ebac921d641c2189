package gateway

import (
	"context"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Tunnels are filed by logical cluster. A request may instead have a path, or leave the choice to its token, and either can lead
// to a mount, whose owner writes the answers. So what an answer says of its workspace is only a hint. Before a tunnel is
// used, the caller's rights are checked at the name of that logical cluster, where nobody but kcp answers.

// logicalClusterIn returns the name in a prefix such as /clusters/root. It is empty for a path.
func logicalClusterIn(prefix string) logicalcluster.Name {
	if name := strings.TrimPrefix(prefix, "/clusters/"); connect.IsLogicalCluster(name) {
		return logicalcluster.Name(name)
	}
	return ""
}

// inWorkspaceOf returns the same caller in the logical cluster that an object claims to be of. That proves nothing until
// kcp has allowed the caller something there.
func (c *caller) inWorkspaceOf(hint metav1.Object) (*caller, error) {
	name := logicalcluster.From(hint)
	if !connect.IsLogicalCluster(name.String()) {
		return nil, apierrors.NewBadRequest("this address does not lead to a workspace of kcp: if it is a mount, use the server behind that")
	}
	return c.kcp.callerWith(c.headers, name.Path().RequestPath())
}

// asMember returns the same caller in the logical cluster of its workspace, if it is a user of that. It goes by the CRDs, which
// all users may list. Which ones there are depends on what the workspace gets from an export.
func (c *caller) asMember(ctx context.Context) (*caller, error) {
	var crds metav1.PartialObjectMetadataList
	request := c.client.Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").Param("limit", "1")
	if err := c.ask(ctx, request, &crds); err != nil || c.workspace != "" {
		return c, err
	} else if len(crds.Items) == 0 {
		return nil, errNoClusters
	}
	named, err := c.inWorkspaceOf(&crds.Items[0])
	if err != nil {
		return nil, err
	}
	return named.asMember(ctx)
}

package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// WorkspaceID tells a workspace from any other, and from one that was rebuilt in its place.
type WorkspaceID struct {
	Name logicalcluster.Name
	// DefaultNamespace is empty where there is none. Only types that extend root:universal are born with it.
	DefaultNamespace types.UID
}

// Identify finds out which workspace a server's URL leads to. An error of the server is returned as it is.
func Identify(ctx context.Context, server *connect.Server) (id WorkspaceID, _ error) {
	witness, err := server.Metadata.Resource(Namespaces).Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	if err == nil {
		id.DefaultNamespace = witness.UID
	} else if apierrors.IsNotFound(err) {
		witness, err = server.Metadata.Resource(LogicalClusters).Get(ctx, "cluster", metav1.GetOptions{})
	}
	if err != nil {
		return WorkspaceID{}, err
	}
	switch id.Name = logicalcluster.From(witness); {
	case id.Name.Empty():
		return WorkspaceID{}, fmt.Errorf("upstream: %s is not a kcp workspace: check --from-kubeconfig", server.Config.Host)
	case id.Name == origin.Root && id.DefaultNamespace == "":
		return WorkspaceID{}, fmt.Errorf("upstream: %s lacks the Namespace default, by which one kcp's root is told from another's: "+
			"wait until kcp has started, or create it", server.Config.Host)
	}
	if err := server.ConfirmPath(ctx, server.Path(), id.Name); err != nil {
		return WorkspaceID{}, err
	}
	return id, nil
}

// Is reports whether two are the same workspace, which may have been given a default Namespace in between.
func (id WorkspaceID) Is(other WorkspaceID) bool {
	return id.Name == other.Name && (id.DefaultNamespace == other.DefaultNamespace || id.DefaultNamespace == "" || other.DefaultNamespace == "")
}

// Origin returns the one that the workspace has on a target, unless the operator sets another.
func (id WorkspaceID) Origin(target string) string {
	return origin.Of(id.Name, id.DefaultNamespace, target)
}

// Upstream describes the workspace as a server reaches it now.
func (id WorkspaceID) Upstream(server *connect.Server, target string) translate.Upstream {
	return translate.Upstream{
		Name: id.Name.Path(), DefaultOrigin: id.Origin(target),
		Server: kubeconfig.Endpoint{URL: server.Config.Host, CA: server.CA(), ServerName: server.ServerName()},
	}
}

// LogicalClusters has one object in each workspace, named cluster.
var LogicalClusters = schema.GroupVersionResource{Group: "core.kcp.io", Version: "v1alpha1", Resource: "logicalclusters"}

// The ways in which a workspace does not stay.
var (
	ErrWorkspaceDeleting = errors.New("upstream: the workspace is being deleted, so its copies stay")
	ErrWorkspaceReplaced = errors.New("upstream is no longer the workspace that it was: starting over, and the copies of the old one stay")
)

// Locate returns the name of a workspace's logical cluster, and its path as kcp writes it.
func Locate(ctx context.Context, server *connect.Server) (name, path string, _ error) {
	cluster, err := server.Metadata.Resource(LogicalClusters).Get(ctx, "cluster", metav1.GetOptions{})
	if err != nil {
		return "", "", server.Explain(err)
	}
	name = logicalcluster.From(cluster).String()
	return name, cmp.Or(cluster.Annotations["kcp.io/path"], name), nil
}

// WorkspaceUID returns that of the LogicalCluster, with ErrWorkspaceDeleting if that is being deleted.
func WorkspaceUID(ctx context.Context, server *connect.Server) (types.UID, error) {
	workspace, err := server.Metadata.Resource(LogicalClusters).Get(ctx, "cluster", metav1.GetOptions{})
	if err != nil {
		return "", server.Explain(err)
	} else if workspace.DeletionTimestamp != nil {
		return workspace.UID, ErrWorkspaceDeleting
	}
	return workspace.UID, nil
}

package connect

import (
	"context"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// A workspace's path, such as root:teams:shop, can lead to a mount: a server of a tenant's choice, which may claim to be any
// workspace. The name of a logical cluster always leads to kcp itself.

// IsLogicalCluster reports whether a workspace is given by the name of its logical cluster, and not by a path.
func IsLogicalCluster(workspace string) bool {
	return !strings.Contains(workspace, ":") && logicalcluster.Name(workspace).IsValid()
}

// Path returns the workspace in the server's URL. It is empty where the token decides.
func (s *Server) Path() logicalcluster.Path {
	_, path := splitWorkspace(s.Config.Host)
	return path
}

// Base returns the server's URL without a workspace.
func (s *Server) Base() string {
	base, _ := splitWorkspace(s.Config.Host)
	return base
}

// splitWorkspace takes the last /clusters, since a proxy in front of kcp may have one of its own.
func splitWorkspace(address string) (base string, _ logicalcluster.Path) {
	i := strings.LastIndex(address, "/clusters/")
	if i < 0 {
		return address, logicalcluster.Path{}
	}
	return address[:i], logicalcluster.NewPath(strings.ReplaceAll(address[i+len("/clusters/"):], "%3A", ":"))
}

// ConfirmPath returns an error unless kcp itself says that the path is that of the logical cluster. It asks nothing unless
// the path could lead to a mount. An error of the server is returned as it is.
func (s *Server) ConfirmPath(ctx context.Context, path logicalcluster.Path, name logicalcluster.Name) error {
	first, below, nested := strings.Cut(path.String(), ":")
	if !nested {
		return nil
	}
	actual, err := s.pathOf(ctx, name)
	if err != nil || actual == path.String() {
		return err
	}
	// A path may also start at the name of a logical cluster.
	if strings.HasSuffix(actual, ":"+below) {
		start, err := s.pathOf(ctx, logicalcluster.Name(first))
		if err != nil || actual == start+":"+below {
			return err
		}
	}
	return fmt.Errorf("upstream: %s answers as the logical cluster %q, which kcp has elsewhere, so it may be a mount: "+
		"give the workspace's own path, or the name of its logical cluster", path, name)
}

// pathOf returns the one that kcp has recorded. It is empty for what is no name.
func (s *Server) pathOf(ctx context.Context, name logicalcluster.Name) (string, error) {
	if !IsLogicalCluster(name.String()) {
		return "", nil
	}
	config := dynamic.ConfigFor(s.Config)
	config.Host = s.Base()
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, s.HTTP)
	if err != nil {
		return "", err
	}
	var cluster metav1.PartialObjectMetadata
	err = Do(ctx, client.Get().AbsPath(name.Path().RequestPath(), "/apis/core.kcp.io/v1alpha1/logicalclusters/cluster"), &cluster)
	return cluster.Annotations["kcp.io/path"], err
}

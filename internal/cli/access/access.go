// Package access makes the kubeconfigs by which users reach their workspaces through the gateway. These hold no credential.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/tree"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// User names the entry for which users set their own token.
const User = "me"

// Through returns a kubeconfig with a context for each workspace. The first is the current one.
func Through(gateway api.Gateway, workspaces ...string) *clientcmdapi.Config {
	file := clientcmdapi.NewConfig()
	file.AuthInfos[User] = clientcmdapi.NewAuthInfo()
	for _, name := range workspaces {
		file.Clusters[name] = &clientcmdapi.Cluster{
			Server: strings.TrimSuffix(gateway.URL, "/") + logicalcluster.NewPath(name).RequestPath(), CertificateAuthorityData: []byte(gateway.CA),
		}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: User}
		file.CurrentContext = cmp.Or(file.CurrentContext, name)
	}
	return file
}

// Print returns the kubeconfig for a workspace, with the gateway of the home's clusters. It asks only the home, since a tenant's path
// could lead to a mount.
func Print(ctx context.Context, home *connect.Server, path string) ([]byte, error) {
	if p := logicalcluster.NewPath(path); !p.IsValid() || p == logicalcluster.Wildcard {
		return nil, fmt.Errorf("%q is not a workspace's path: write it like root:teams:shop", path)
	}
	targets, err := workspace.ListTargets(ctx, home)
	if err != nil {
		return nil, err
	}
	err = errors.New("this workspace is no cluster's home: give the kubeconfig with which you ran register --under")
	for _, t := range targets {
		switch w := t.Spec.Workspaces; {
		case w == nil:
		case !tree.Below(path, w.Under):
			err = fmt.Errorf("%s does not lie below %s, where the workspaces of %s are: give the workspace's whole path", path, w.Under, t.Name)
		case w.Gateway == nil:
			err = fmt.Errorf("the cluster %s has no gateway: set gateway in its settings, and run %s", t.Name, api.UpgradeCommand(t.Name))
		default:
			return clientcmd.Write(*Through(*w.Gateway, path))
		}
	}
	return nil, err
}

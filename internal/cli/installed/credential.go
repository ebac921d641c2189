package installed

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// FindWorkspace reads only the present credential of one origin. One that is missing or malformed is not found.
func FindWorkspace(ctx context.Context, cluster *connect.Server, namespace, origin string) (w Workspace, found bool, _ error) {
	core, err := coreclient.NewForConfigAndClient(cluster.Config, cluster.HTTP)
	if err != nil {
		return w, false, err
	}
	name := install.WorkspaceName(origin)
	var secrets [2]corev1.Secret
	for i, name := range []string{name, credentials.RenewedName(name)} {
		secret, err := core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			secrets[i] = *secret
		} else if !apierrors.IsNotFound(err) {
			return w, false, cluster.Explain(err)
		}
	}
	w.Origin, w.Kubeconfig = origin, string(credentials.Current(secrets[0], secrets[1]))
	w.Server, w.LogicalCluster, err = w.address()
	return w, err == nil, nil
}

// Access returns the server and the user of the workspace's kubeconfig. That comes from a cluster, so all that would
// run a program or read a file of this machine is left out.
func (w Workspace) Access() (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	file, err := clientcmd.Load([]byte(w.Kubeconfig))
	if err != nil { // Its error may quote the token.
		return nil, nil, errors.New("its kubeconfig is malformed: register the workspace again")
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, nil, errors.New("its kubeconfig has no current context with a server and a user: register the workspace again")
	}
	server, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	server.CertificateAuthority = ""
	return server, &clientcmdapi.AuthInfo{Token: user.Token, ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData}, nil
}

// address splits the kubeconfig's URL into kcp's and the workspace's part.
func (w Workspace) address() (server, workspace string, _ error) {
	cluster, _, err := w.Access()
	if err != nil {
		return "", "", err
	}
	server, workspace, _ = strings.Cut(strings.TrimRight(cluster.Server, "/"), "/clusters/")
	return server, workspace, nil
}

// Kubeconfig returns a file with one server and one user.
func Kubeconfig(server *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) ([]byte, error) {
	const name = "workspace"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

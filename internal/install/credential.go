package install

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

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Credential is what an installed agent has for one workspace.
type Credential struct {
	Origin, LogicalCluster string
	// Kubeconfig is empty if it is neither in the chart's values nor known from the cluster.
	Kubeconfig string
	// RegisteredAt is the address at which the administrator reached kcp.
	RegisteredAt string
	// Charted says that the workspace is in the chart's values, so that the chart makes its objects in the cluster.
	Charted bool
}

// CredentialOf takes a workspace's Secret, and the Secret with its renewed token, which may be empty. The Credential is usable
// despite an error, as far as the Secret's annotations go.
func CredentialOf(origin string, secret, renewed corev1.Secret) (Credential, error) {
	c := Credential{Origin: origin, Kubeconfig: string(credentials.Current(secret, renewed)), RegisteredAt: secret.Annotations[AnnotationRegisteredAt]}
	c.LogicalCluster = secret.Annotations[api.AnnotationWorkspace]
	server, _, err := c.Access()
	if err != nil {
		return c, err
	}
	_, c.LogicalCluster, _ = strings.Cut(strings.TrimRight(server.Server, "/"), "/clusters/")
	return c, nil
}

// FindCredential reads the present credential of one origin. A credential that is missing or malformed is not found.
func FindCredential(ctx context.Context, cluster *connect.Server, namespace, origin string) (c Credential, found bool, _ error) {
	core, err := coreclient.NewForConfigAndClient(cluster.Config, cluster.HTTP)
	if err != nil {
		return c, false, err
	}
	name := WorkspaceName(origin)
	var secrets [2]corev1.Secret
	for i, name := range []string{name, credentials.RenewedName(name)} {
		secret, err := core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			secrets[i] = *secret
		} else if !apierrors.IsNotFound(err) {
			return c, false, cluster.Explain(err)
		}
	}
	c, err = CredentialOf(origin, secrets[0], secrets[1])
	return c, err == nil, nil
}

// Access returns the server and the user of the kubeconfig. The kubeconfig comes from a cluster, so all that would
// run a program or read a file of this machine is left out.
func (c Credential) Access() (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	file, err := clientcmd.Load([]byte(c.Kubeconfig))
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

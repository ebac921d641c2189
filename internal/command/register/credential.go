package register

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller/credentials"
)

const placeholderToken = "DRY-RUN"

// requestToken binds the token to the account's Secret, so that a kcp which revokes ends it with the SyncTarget.
func (w *workspace) requestToken(ctx context.Context, account string) (authenticationv1.TokenRequestStatus, error) {
	client, err := corev1client.NewForConfigAndClient(w.server.Config, w.server.HTTP)
	if err != nil {
		return authenticationv1.TokenRequestStatus{}, err
	}
	granted, err := client.ServiceAccounts(api.AgentsNamespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: new(int64(credentials.Lifetime.Seconds())),
			BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: account},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return authenticationv1.TokenRequestStatus{}, fmt.Errorf("requesting the agent's token: %w", err)
	}
	return granted.Status, nil
}

// kubeconfig takes nothing from the administrator's but the address and the CA.
func (r *Request) kubeconfig(w *workspace, ca []byte, token string) ([]byte, error) {
	server := &clientcmdapi.Cluster{Server: w.forAgent.URL, TLSServerName: w.forAgent.ServerName, CertificateAuthorityData: ca}
	if ca == nil {
		server.CertificateAuthorityData = w.forAgent.CA
	}
	if u, err := url.Parse(server.Server); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		r.say("Warning: a Pod cannot reach kcp at https://%s. Give the address that the cluster sees with --agent-server.", u.Host)
	}
	const name = "workspace"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

func validateAgentServer(server string) error {
	u, err := url.Parse(server)
	if server != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		return errors.New("--agent-server is not a plain https URL: write it like https://kcp.example.com:6443")
	}
	return nil
}

// readCA returns only the certificates of a file, so that a key beside them is not printed.
func readCA(flag, file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	certificates, err := cert.CertsFromFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return cert.EncodeCertificates(certificates...)
}

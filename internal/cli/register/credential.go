package register

import (
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/credentials"
)

const placeholderToken = "DRY-RUN"

// requestToken binds the token to the account's Secret, so that a kcp which revokes ends it with the SyncTarget.
func (w *registered) requestToken(ctx context.Context, account string) (authenticationv1.TokenRequestStatus, error) {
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

// kubeconfig takes nothing from the administrator's but the way to kcp.
func (w *registered) kubeconfig(token string) ([]byte, error) {
	return installed.Kubeconfig(w.inWorkspace(w.way), &clientcmdapi.AuthInfo{Token: token})
}

func (w *registered) inWorkspace(way clientcmdapi.Cluster) *clientcmdapi.Cluster {
	way.Server += logicalcluster.NewPath(w.Name).RequestPath()
	return &way
}

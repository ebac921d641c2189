package register

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	// trialPatience is how long kcp may take to know a new account and its roles.
	trialPatience = 20 * time.Second
	trialTimeout  = 5 * time.Second
)

// requestToken binds the token to the account's Secret, so that a kcp which revokes tokens ends it with the SyncTarget.
func (w *upstream) requestToken(ctx context.Context, account string) (authenticationv1.TokenRequestStatus, error) {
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

// setToken completes the agent's credential.
func (w *upstream) setToken(token string) error {
	file, err := w.kubeconfigFor(w.way, token)
	w.Kubeconfig = string(file)
	return err
}

// kubeconfigFor returns a kubeconfig for this workspace. It has nothing of the administrator's but the way to kcp.
func (w *upstream) kubeconfigFor(way clientcmdapi.Cluster, token string) ([]byte, error) {
	way.Server += logicalcluster.NewPath(w.LogicalCluster).RequestPath()
	return install.Kubeconfig(&way, &clientcmdapi.AuthInfo{Token: token})
}

// tryToken uses a new token once, so that a kcp which refuses such tokens is found out before an agent is installed.
// It takes the agent's way to kcp, or the administrator's if only the cluster can take the agent's.
func (r *registrar) tryToken(ctx context.Context, w *upstream, token string) error {
	way, own := w.way, direct(w.server)
	err := w.readTargetAs(ctx, way, token, r.agent.SyncTargetName)
	if err != nil && !connect.Denied(err) && !reflect.DeepEqual(way, own) {
		r.say("Note: the agent's way to kcp cannot be tried from here: %v", err)
		way = own
		err = w.readTargetAs(ctx, way, token, r.agent.SyncTargetName)
	}
	if connect.Denied(err) {
		return fmt.Errorf("%s does not accept the agent's ServiceAccount token (%s). A front proxy needs the shards' keys in --service-account-key-file: "+
			"with kcp-operator, set spec.auth.serviceAccount.enabled on the FrontProxy. Then run this again", way.Server, apierrors.ReasonForError(err))
	}
	return err
}

// readTargetAs waits until kcp no longer denies the token.
func (w *upstream) readTargetAs(ctx context.Context, way clientcmdapi.Cluster, token, target string) error {
	file, err := w.kubeconfigFor(way, token)
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(file)
	if err != nil {
		return err
	}
	config.Timeout = trialTimeout
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, trialPatience, true, func(context.Context) (bool, error) {
		_, err = client.Resource(api.SyncTargets).Get(ctx, target, metav1.GetOptions{})
		return !connect.Denied(err), nil
	})
	return err
}

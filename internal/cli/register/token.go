package register

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

const (
	// trialPatience is how long kcp may take to know a new account and its roles.
	trialPatience = 20 * time.Second
	trialTimeout  = 5 * time.Second
)

// issueCredential sets the workspace's Kubeconfig, and returns when that ends.
func (r *registrar) issueCredential(ctx context.Context, w *upstream, holder grant.Holder) (end string, _ error) {
	token, err := w.grantor().IssueToken(ctx, holder)
	if err != nil {
		return "", err
	}
	if err := r.tryToken(ctx, w, token); err != nil {
		return "", err
	}
	claims, err := identity.Parse(token)
	return time.Unix(claims.Expiry, 0).UTC().Format("2006-01-02 15:04 MST"), cmp.Or(err, w.setToken(token))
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

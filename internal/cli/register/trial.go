package register

import (
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	// trialPatience is how long kcp may take to know a new account and its roles.
	trialPatience = 20 * time.Second
	trialTimeout  = 5 * time.Second
)

// trial tries a new credential, so that an agent is not left to blame it for kcp's settings.
type trial struct {
	target, token string
	say           func(format string, args ...any)
}

// run takes the agent's way to kcp, or the administrator's if only the cluster can take that.
func (t trial) run(ctx context.Context, w *registered) error {
	way, own := w.way, direct(w.server)
	err := t.try(ctx, w.inWorkspace(way))
	if err != nil && !connect.Denied(err) && !reflect.DeepEqual(way, own) {
		t.say("Note: the agent's way to kcp cannot be tried from here: %v", err)
		way = own
		err = t.try(ctx, w.inWorkspace(way))
	}
	if connect.Denied(err) {
		return fmt.Errorf("%s does not accept the agent's ServiceAccount token (%s). A front proxy needs the shards' keys in --service-account-key-file: "+
			"with kcp-operator, set spec.auth.serviceAccount.enabled on the FrontProxy. Then run this again", way.Server, apierrors.ReasonForError(err))
	}
	return err
}

func (t trial) try(ctx context.Context, server *clientcmdapi.Cluster) error {
	file, err := installed.Kubeconfig(server, &clientcmdapi.AuthInfo{Token: t.token})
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
		_, err = client.Resource(api.SyncTargets).Get(ctx, t.target, metav1.GetOptions{})
		return !connect.Denied(err), nil
	})
	return err
}

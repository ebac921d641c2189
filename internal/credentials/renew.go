package credentials

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
)

const (
	renewalsAtOnce = 8
	renewalTimeout = 30 * time.Second
)

// schedule renews what is due. A token whose renewal failed is still due the next time.
type schedule struct {
	now     func() time.Time
	list    func() []credential
	renew   func(context.Context, credential) error
	notices *notice.Board
}

func (s schedule) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var renewals errgroup.Group
		renewals.SetLimit(renewalsAtOnce)
		for _, c := range s.list() {
			if c.due(s.now()) {
				renewals.Go(func() error { s.attempt(ctx, c); return nil })
			}
		}
		_ = renewals.Wait()
	}, interval)
}

func (s schedule) attempt(ctx context.Context, c credential) {
	limited, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	if err := s.renew(limited, c); err == nil {
		klog.FromContext(ctx).Info("Renewed the agent's credential", "secret", c.secret.Name)
	} else if ctx.Err() == nil {
		s.notices.Post(fmt.Errorf("cannot renew the credential in the Secret %s, whose end is %s: %w",
			c.secret.Name, time.Unix(c.claims.Expiry, 0).UTC().Format(time.RFC3339), err))
	}
}

// renew uses the token in the credential's file to get the next one.
func (k *Keeper) renew(ctx context.Context, c credential) error {
	upstream, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: folder(k.config.Dir).path(c.file)})
	if err != nil {
		return err
	}
	defer upstream.Close()
	holder := c.claims.Kubernetes
	token, err := identity.Issue(ctx, upstream.Dynamic, identity.Request{
		Namespace: holder.Namespace, Account: holder.Account.Name, Anchor: holder.Anchor, Lifetime: Lifetime,
	})
	if err != nil {
		return upstream.Explain(err)
	}
	if claims, _ := identity.Parse(token); !sameHolder(claims, *c.claims) {
		return errors.New("upstream: its ServiceAccount has been replaced: run syncer register again")
	}
	return k.config.Cluster.Explain(k.save(ctx, c.secret, token))
}

func (k *Keeper) save(ctx context.Context, applied identity.Named, token string) error {
	name := RenewedName(applied.Name)
	patch, err := json.Marshal(corev1apply.Secret(name, k.config.Namespace).
		WithLabels(map[string]string{api.LabelCredential: k.config.Target}).
		WithOwnerReferences(metav1apply.OwnerReference().WithAPIVersion("v1").WithKind("Secret").WithName(applied.Name).WithUID(applied.UID)).
		WithData(map[string][]byte{tokenKey: []byte(token)}))
	if err != nil {
		return err
	}
	_, err = k.secrets.Patch(ctx, name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager, Force: new(true)})
	return err
}

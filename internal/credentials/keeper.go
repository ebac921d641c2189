// Package credentials turns the workspaces' Secrets in the cluster into a folder of kubeconfigs, and renews
// the tokens in them. A renewed token goes into a second Secret, so that applying the first again loses nothing.
package credentials

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// interval is the time between two looks for tokens that are due, and for files that could not be written.
const interval = time.Minute

// gatherTime follows each look at all Secrets, of which a thousand may come one by one.
const gatherTime = time.Second

// Config says whose credentials to keep, and where.
type Config struct {
	Cluster           *connect.Server
	Namespace, Target string
	// Dir is a folder that exists.
	Dir string
	// Now tells the time by which tokens are due.
	Now func() time.Time
	// Changed is called after each look at the folder, and must not block. It may be nil.
	Changed func()
}

// Keeper keeps one folder.
type Keeper struct {
	config  Config
	secrets dynamic.ResourceInterface
	store   watch.Store
	notices *notice.Board
	changed chan struct{}
	filled  chan struct{}
}

// New returns a Keeper that does nothing until Run.
func New(ctx context.Context, config Config) *Keeper {
	secrets := config.Cluster.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	k := &Keeper{
		config: config, secrets: secrets.Namespace(config.Namespace), notices: notice.New(klog.FromContext(ctx)),
		changed: make(chan struct{}, 1), filled: make(chan struct{}),
	}
	k.store = watch.New(watch.Config{
		Endpoint: watch.Endpoint{Client: config.Cluster.REST, Resource: corev1.SchemeGroupVersion.WithResource("secrets")},
		Selector: api.LabelCredential + "=" + config.Target, Scopes: []watch.Scope{{Namespace: config.Namespace}},
	})
	k.store.OnChange(ctx, func(watch.Change) { k.wake() })
	k.store.OnList(ctx, func(err error) {
		if err != nil {
			k.notices.Post(config.Cluster.Explain(err))
		}
		k.wake()
	})
	return k
}

// Filled is closed once the folder has been brought up to date for the first time.
func (k *Keeper) Filled() <-chan struct{} { return k.filled }

// Run works until the context ends. The files stay.
func (k *Keeper) Run(ctx context.Context) {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	// Renewals wait for workspaces, and must not hold up the files.
	begin := sync.OnceFunc(func() {
		close(k.filled)
		renewing.Go(func() { schedule{now: k.config.Now, list: k.credentials, renew: k.renew, notices: k.notices}.run(ctx) })
	})
	k.store.Start(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.changed:
		case <-time.After(interval):
		}
		if k.store.Listed(k.config.Namespace) == nil {
			if err := folder(k.config.Dir).fill(k.credentials()); err != nil {
				k.notices.Post(fmt.Errorf("--credentials-dir: %w", err))
			}
			begin()
			if k.config.Changed != nil {
				k.config.Changed()
			}
			select {
			case <-ctx.Done():
			case <-time.After(gatherTime):
			}
		}
	}
}

func (k *Keeper) wake() {
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

func (k *Keeper) credentials() []credential {
	secrets := map[string]corev1.Secret{}
	for _, o := range k.store.All() {
		var secret corev1.Secret
		if o.Into(&secret) == nil {
			secrets[o.Name] = secret
		}
	}
	var all []credential
	for name, secret := range secrets {
		if secret.Annotations[api.AnnotationDeleted] != "" {
			continue // The workspace is being removed from the cluster, and nothing may be synced meanwhile.
		}
		if _, ok := secret.Data[KubeconfigKey]; ok {
			all = append(all, newCredential(secret, string(secrets[RenewedName(name)].Data[tokenKey])))
		} else if _, renewed := secret.Data[tokenKey]; !renewed {
			k.notices.Post(fmt.Errorf("cluster: the Secret %s/%s has no key %q: add it, or remove the label %s",
				secret.Namespace, name, KubeconfigKey, api.LabelCredential))
		}
	}
	return all
}

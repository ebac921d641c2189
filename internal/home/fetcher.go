package home

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// fetcher gives the cluster a Secret for each workspace that the home has one for. A workspace for which the home has none is
// left alone, since kcp may have been restored. Its keys are the names of logical clusters.
type fetcher struct {
	*queue.Queue[string, struct{}]
	config    Config
	view      *mailboxView
	heartbeat *heartbeat
	// installed are the Secrets in the cluster.
	installed apply.Client
}

func newFetcher(ctx context.Context, c Config, view *mailboxView, heartbeat *heartbeat) *fetcher {
	f := &fetcher{config: c, view: view, heartbeat: heartbeat}
	f.Queue = newQueue(view, 4, f.reconcile)
	f.installed = apply.New(c.Cluster, watch.Config{
		Endpoint: watch.Endpoint{Resource: workspace.Secrets, Marks: watch.Marks{Annotations: []string{api.AnnotationWorkspace}, FieldManager: api.FieldManager}},
		Selector: api.LabelCredential + "=" + view.name, Scopes: []watch.Scope{{Namespace: c.Options.AgentNamespace}},
	})
	f.installed.OnChange(ctx, func(c watch.Change) {
		if name, has := c.Latest().Mark(api.AnnotationWorkspace); has {
			f.Add(name)
		}
	})
	f.installed.OnList(ctx, watch.Call[error](f.Resume))
	view.secrets.OnChange(ctx, func(c watch.Change) { f.Add(mailbox.LogicalCluster(c.Latest().Name)) })
	view.orders.Add(ctx, watch.Call[struct{}](f.addAll))
	heartbeat.claims.Add(ctx, watch.Call[struct{}](f.addAll))
	heartbeat.others = f.others
	recount := func() { heartbeat.AddAfter(struct{}{}, time.Second) }
	f.installed.OnList(ctx, func(error) { heartbeat.Add(struct{}{}) })
	f.installed.OnChange(ctx, watch.Call[watch.Change](recount))
	view.secrets.OnChange(ctx, watch.Call[watch.Change](recount))
	f.installed.Start(ctx)
	return f
}

func (f *fetcher) addAll() {
	for _, o := range f.view.secrets.All() {
		f.Add(mailbox.LogicalCluster(o.Name))
	}
}

// others counts the cluster's workspaces of which the home knows nothing.
func (f *fetcher) others() (count int, _ error) {
	for _, o := range f.installed.All() {
		if name, has := o.Mark(api.AnnotationWorkspace); has && f.view.secrets.Get(f.view.namespace, mailbox.SecretName(name)) == nil {
			count++
		}
	}
	return count, f.installed.Listed(f.config.Options.AgentNamespace)
}

// installation is a workspace's Secret in the cluster.
type installation struct {
	install.Credential
	cached *watch.Object
	secret corev1.Secret
}

// installationOf returns nil if the cluster has none. It goes by the logical cluster, since the operator may have set the origin.
func (f *fetcher) installationOf(logicalCluster string) (*installation, error) {
	for _, o := range f.installed.All() {
		key, named := strings.CutPrefix(o.Name, install.WorkspaceName(""))
		if name, _ := o.Mark(api.AnnotationWorkspace); !named || name != logicalCluster {
			continue
		}
		found, renewed := &installation{cached: o}, corev1.Secret{}
		if err := o.Into(&found.secret); err != nil {
			return nil, err
		}
		if o := f.installed.Get(o.Namespace, credentials.RenewedName(o.Name)); o != nil {
			_ = o.Into(&renewed) // Without it, the first token counts.
		}
		found.Credential, _ = install.CredentialOf(key, found.secret, renewed) // A malformed one is replaced.
		return found, nil
	}
	return nil, nil
}

func (f *fetcher) reconcile(ctx context.Context, name string, turn *queue.Turn[struct{}]) error {
	if err := f.installed.Listed(f.config.Options.AgentNamespace); err != nil {
		return err
	}
	have, err := f.installationOf(name)
	entry := f.view.entry(name)
	switch {
	case err != nil:
	case f.view.paused() && !entry.Live(): // A removal waits like any other deletion.
	case have != nil && have.secret.Annotations[api.AnnotationDeleted] != "":
		err = f.remove(ctx, have, turn)
	case entry == nil || !f.heartbeat.claimed():
	case entry.Live() && have == nil:
		err = f.create(ctx, entry)
	case entry.Live():
		err = f.update(ctx, entry, have)
	case have != nil:
		err = f.beginRemoval(ctx, entry, have)
	}
	if err != nil {
		return fmt.Errorf("workspace %s: %w", name, err)
	}
	return nil
}

// wayTo returns the home's way to kcp, for another workspace.
func (f *fetcher) wayTo(logicalCluster string) *clientcmdapi.Cluster {
	home := f.view.server
	return &clientcmdapi.Cluster{
		Server:        home.Base() + logicalcluster.NewPath(logicalCluster).RequestPath(),
		TLSServerName: home.ServerName(), CertificateAuthorityData: home.CA(), ProxyURL: home.ProxyURL(),
	}
}

func (f *fetcher) create(ctx context.Context, entry *mailbox.Entry) error {
	kubeconfig, err := install.Kubeconfig(f.wayTo(entry.LogicalCluster), &clientcmdapi.AuthInfo{Token: entry.Token})
	if err != nil {
		return err
	}
	mapper := origin.Mapper{Origin: origin.Of(logicalcluster.Name(entry.LogicalCluster), "", f.view.name)}
	agent := install.Agent{Options: *f.config.Options}
	objects, err := agent.WorkspaceObjects(install.Credential{Origin: mapper.Origin, LogicalCluster: entry.LogicalCluster, Kubeconfig: string(kubeconfig)}, mapper)
	if err != nil {
		return err
	}
	secret := objects[len(objects)-1]
	secret.SetAnnotations(labels.Merge(secret.GetAnnotations(), map[string]string{api.AnnotationFromHome: f.view.server.Path().String(), api.AnnotationPath: entry.Path}))
	if _, err := f.installed.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
		return queue.ErrStale
	} else if err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Fetched a workspace's credential from the home", "path", entry.Path, "origin", mapper.Origin)
	return nil
}

// update leaves a workspace that was registered at another address of kcp at that address, since Pods may have been given it.
func (f *fetcher) update(ctx context.Context, entry *mailbox.Entry, have *installation) error {
	next, way, user := have.secret.DeepCopy(), f.wayTo(entry.LogicalCluster), &clientcmdapi.AuthInfo{Token: entry.Token}
	oldWay, oldUser, malformed := install.Credential{Kubeconfig: string(next.Data[credentials.KubeconfigKey])}.Access()
	if malformed == nil && !credentials.Supersedes(entry.Token, []byte(have.Kubeconfig), time.Now()) {
		user = oldUser
	}
	if malformed == nil && next.Annotations[api.AnnotationFromHome] == "" && oldWay.Server != way.Server {
		way = oldWay
	} else {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationFromHome, f.view.server.Path().String())
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationPath, entry.Path)
	kubeconfig, err := install.Kubeconfig(way, user)
	if err != nil {
		return err
	}
	next.Data = map[string][]byte{credentials.KubeconfigKey: kubeconfig}
	return apply.Amend(ctx, f.installed, have.cached, &have.secret, next)
}

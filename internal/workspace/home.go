package workspace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

// ListTargets returns the SyncTargets of a workspace, or of a home. One that does not serve that kind has none.
func ListTargets(ctx context.Context, server *connect.Server) ([]api.SyncTarget, error) {
	var list struct{ Items []api.SyncTarget }
	err := connect.Do(ctx, server.REST.Get().AbsPath(catalog.VersionPath(api.GroupVersion), api.SyncTargets.Resource), &list)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return list.Items, server.Explain(err)
}

// ReadMailbox returns what onboard has left for a target in its home, without the tokens.
func ReadMailbox(ctx context.Context, home *connect.Server, target string) (entries []*mailbox.Entry, _ error) {
	list, err := home.Metadata.Resource(Secrets).Namespace(mailbox.Namespace(target)).List(ctx, metav1.ListOptions{LabelSelector: api.LabelCredential})
	if err != nil {
		return nil, home.Explain(err)
	}
	for _, o := range list.Items {
		entries = append(entries, mailbox.Read(&corev1.Secret{ObjectMeta: o.ObjectMeta}))
	}
	return entries, nil
}

package revocation

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// ErrNoNamespace is the error of a workspace in which no token can be tried.
var ErrNoNamespace = errors.New("the workspace has no namespace")

// FindNamespace returns one for a trial: default, or where a workspace lacks that, the first that is staying.
func FindNamespace(ctx context.Context, upstream *connect.Server) (string, error) {
	namespaces := upstream.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	if _, err := namespaces.Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return metav1.NamespaceDefault, err
	}
	all, err := namespaces.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, ns := range all.Items {
		if ns.DeletionTimestamp == nil {
			return ns.Name, nil
		}
	}
	return "", ErrNoNamespace
}

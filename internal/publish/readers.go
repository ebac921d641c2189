package publish

import (
	"cmp"
	"context"
	"encoding/json"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// readers lets all users of the workspace read its CRDs, for an agent that is run without `syncer register`.
type readers struct {
	server *connect.Server
	target *workspace.Target
}

// reconcile leaves a binding that exists as it is, so that an administrator can narrow it.
func (c readers) reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	role, binding := rights.Readers(c.target.Name)
	_, err := c.server.Metadata.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")).Get(ctx, binding.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	role.OwnerReferences = []metav1.OwnerReference{c.target.Get().Reference()}
	binding.OwnerReferences = role.OwnerReferences
	return cmp.Or(c.create(ctx, "clusterroles", role), c.create(ctx, "clusterrolebindings", binding))
}

func (c readers) create(ctx context.Context, resource string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request := c.server.REST.Post().AbsPath(catalog.VersionPath(rbacv1.SchemeGroupVersion), resource).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if err := request.Param("fieldManager", api.FieldManager).Body(body).Do(ctx).Error(); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

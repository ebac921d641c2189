package unregister

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// upstreamResources returns the workspace's resources in two groups. The converting ones do not sync, and have a conversion
// webhook behind a Service. That Service may leave with the target, and then nobody can list them.
func (r *Request) upstreamResources(ctx context.Context) (readable, converting []schema.GroupVersionResource, _ error) {
	served, err := find.Listable(ctx, r.Upstream)
	readable, crds := slices.Clone(r.synced), workspace.NewClient(r.Upstream, workspace.CRDs, watch.Config{})
	for _, resource := range served {
		if slices.ContainsFunc(r.synced, func(s schema.GroupVersionResource) bool { return s.GroupResource() == resource.GroupResource() }) {
			continue
		}
		var crd webhook.CRD
		o, _ := crds.Fetch(ctx, "", resource.GroupResource().String()) // In doubt, it counts as readable.
		if o != nil && o.Into(&crd) == nil && crd.Meant() != nil {
			converting = append(converting, resource)
		} else {
			readable = append(readable, resource)
		}
	}
	return readable, converting, err
}

// spareNamespace keeps the Namespace of the agents' ServiceAccounts if the workspace has a converting resource. Without the
// converter, kcp could not finish deleting the Namespace, and so no cluster could be registered to run the converter again.
func (r *Request) spareNamespace(ctx context.Context, target *api.SyncTarget) error {
	_, converting, err := r.upstreamResources(ctx)
	if err != nil || target == nil || len(converting) == 0 {
		return err
	}
	client := workspace.NewClient(r.Upstream, workspace.Namespaces, watch.Config{})
	o, err := client.Fetch(ctx, "", api.AgentsNamespace)
	if o == nil {
		return err
	}
	owners := o.Decode().GetOwnerReferences()
	others := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool { return owner.UID == target.UID })
	if len(owners) == 0 || len(others) > 0 {
		return nil
	}
	r.say("The Namespace %s stays, since kcp can delete none while the converter of %s is away.", api.AgentsNamespace, converting[0].GroupResource())
	_, err = client.SetMetadata(ctx, o, "ownerReferences", others)
	return err
}

package syncer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// This file has the live reads that come before anything that cannot be undone. Caches may be behind.

var errWorkspaceDeleting = errors.New("upstream: the workspace is being deleted, so its copies stay")

// confirmStaying checks that upstream is still this workspace, and is not being deleted.
func (s *session) confirmStaying(ctx context.Context) error {
	workspace, err := s.server.Metadata.Resource(logicalClusters).Get(ctx, "cluster", metav1.GetOptions{})
	switch {
	case err != nil:
		return s.server.Explain(err)
	case workspace.UID != s.logicalClusterUID:
		s.end(errReplaced)
		return errReplaced
	case workspace.DeletionTimestamp != nil:
		return errWorkspaceDeleting
	}
	return nil
}

// confirmOrder tells a user's deletion or move from the fall-out of deleting an API or the workspace.
func (p *pass) confirmOrder(ctx context.Context) (bool, error) {
	if err := p.confirmStaying(ctx); errors.Is(err, errWorkspaceDeleting) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if deleting, err := p.apiDeleting(ctx); deleting || err != nil {
		return false, err
	}
	if p.cached.Deleting {
		return true, nil
	}
	// A move rests on the labels of two objects, whose watches need not be in step.
	if err := p.confirmOriginal(ctx); err != nil {
		return false, err
	}
	if err := confirmCached(ctx, p.upstream.namespaces, "", p.key.namespace, p.namespace); err != nil {
		return false, err
	}
	return true, nil
}

// apiDeleting reports whether the resource's CRD, or else its APIBinding, is being deleted.
func (p *pass) apiDeleting(ctx context.Context) (bool, error) {
	if p.resource.Role == kinds.Dependency {
		return false, nil
	}
	resource := p.resource.served.GroupResource()
	crd, err := p.server.Metadata.Resource(crds).Get(ctx, catalog.CRDName(resource), metav1.GetOptions{})
	if err == nil {
		return crd.DeletionTimestamp != nil, nil
	} else if !apierrors.IsNotFound(err) {
		return false, p.server.Explain(err)
	}
	if p.narrowed() {
		return false, p.confirmOriginal(ctx) // It may not list APIBindings.
	}
	bindings, err := p.server.Dynamic.Resource(apiBindings).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, p.server.Explain(err)
	}
	deleting := slices.ContainsFunc(bindings.Items, func(binding unstructured.Unstructured) bool {
		return binding.GetDeletionTimestamp() != nil &&
			slices.ContainsFunc(field.Path("status.boundResources").Maps(binding.Object), func(bound map[string]any) bool {
				return bound["group"] == resource.Group && bound["resource"] == resource.Resource
			})
	})
	if deleting {
		return true, nil
	}
	// The CRD may have finished going since the original was seen, and taken the original along.
	return false, p.confirmOriginal(ctx)
}

// confirmOriginal checks that upstream has the original as this pass knows it, or lacks it likewise.
func (p *pass) confirmOriginal(ctx context.Context) error {
	known := p.cached
	if p.original != nil {
		known = &watch.Object{ResourceVersion: p.original.GetResourceVersion()}
	}
	return confirmCached(ctx, p.resource.originals, p.key.namespace, p.key.name, known)
}

func confirmCached(ctx context.Context, objects side, namespace, name string, known *watch.Object) error {
	o, err := objects.fetch(ctx, namespace, name)
	if err == nil && ((o == nil) != (known == nil) || o != nil && o.ResourceVersion != known.ResourceVersion) {
		return errStale
	}
	return err
}

// confirmNoCopy checks that the cluster has no copy of this original. An apply whose answer was lost can
// have made one that the cache has yet to see.
func (p *pass) confirmNoCopy(ctx context.Context) error {
	u, err := p.resource.copies.read(ctx, p.Map(p.key.namespace), p.key.name)
	if err != nil || u == nil || upstreamUID(u) != string(p.cached.UID) {
		return err
	}
	if u.GetLabels()[api.LabelOrigin] != p.Origin {
		// Someone has taken its label off. With the label back, it goes like any other.
		_, err = p.resource.copies.setMetadata(ctx, u, "labels", map[string]string{api.LabelOrigin: p.Origin})
	}
	return cmp.Or(err, errStale)
}

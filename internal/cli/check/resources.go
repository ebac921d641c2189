package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

var crds = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

func (s *setup) findResources(context.Context) (string, error) {
	if s.cluster == nil {
		return "", errNoCluster
	}
	found := resources.Resolve(s.cluster.served.Resolve, s.options)
	s.needs.Set = found
	return fmt.Sprintf("%d to sync, %d to mirror, %d only to serve", len(found.Synced), len(found.Mirrored), len(found.Served)), found.Err()
}

func (w *checkedWorkspace) findResources(ctx context.Context) (string, error) {
	if w.cluster == nil {
		return "", errNoCluster
	} else if w.upstream == nil {
		return "", errNoUpstream
	}
	var absent []string
	var errs []error
	for _, r := range append([]resources.Resource{syncTargets}, w.needs.All...) {
		name := r.GroupResource().String()
		switch found, err := w.upstream.served.Resolve(name); {
		case r.Err != nil:
		case errors.Is(err, catalog.ErrUnavailable):
			errs = append(errs, err)
		case err != nil || found.GroupResource() != r.GroupResource():
			absent = append(absent, name)
		case !slices.ContainsFunc(found.Versions, func(v string) bool { return slices.Contains(r.Versions, v) }):
			errs = append(errs, w.tryWidening(ctx, r, found))
		}
	}
	if len(absent) == 0 {
		return "all served", errors.Join(errs...)
	}
	return "the agent will publish " + strings.Join(absent, ", "), errors.Join(append(errs, w.tryPublishing(ctx, absent))...)
}

var syncTargets = resources.Resource{API: catalog.API{GroupVersionResource: api.SyncTargets, Versions: []string{api.SyncTargets.Version}}}

func (w *checkedWorkspace) tryPublishing(ctx context.Context, names []string) error {
	allowed, err := w.upstream.allows(ctx, authorizationv1.ResourceAttributes{Verb: "create", Group: crds.Group, Resource: crds.Resource})
	if err == nil && !allowed {
		return fmt.Errorf("the workspace lacks %s, and the agent may not create CRDs: allow that, or run syncer register", strings.Join(names, ", "))
	}
	return err
}

// tryWidening fails unless an agent published the CRD, so that this one can add the cluster's version to it.
func (w *checkedWorkspace) tryWidening(ctx context.Context, r resources.Resource, upstream catalog.API) error {
	crd, err := w.upstream.definition(ctx, r)
	if err == nil && crd.Annotations[api.AnnotationPublished] == "" {
		return fmt.Errorf("the workspace serves %s as %v and the cluster as %v: serve one version on both sides", r.GroupResource(), upstream.Versions, r.Versions)
	}
	return err
}

// findObjects looks up the kinds of the objects that the operator wants in each namespace.
func (w *checkedWorkspace) findObjects(context.Context) (string, error) {
	if w.cluster == nil {
		return "", errNoCluster
	}
	return fmt.Sprintf("%d to keep in each namespace", len(w.spec.Objects)), w.needs.Keep(w.cluster.served.Resolve, w.spec)
}

package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

var crds = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// resource is one that the agent is to sync, mirror or serve, as the cluster serves it.
type resource struct {
	catalog.API
	settings []config.Kind
}

func (s *setup) findResources(context.Context) (string, error) {
	if s.cluster == nil {
		return "", errNoCluster
	}
	var errs []error
	for _, name := range s.options.Resources {
		errs = append(errs, s.addResource(config.Kind{Resource: name}))
	}
	for _, kind := range s.options.Kinds {
		errs = append(errs, s.addResource(kind))
	}
	var mirrorErr, serveErr error
	s.mirrored, mirrorErr = resolveAll(s.options.Mirror, s.resolve)
	s.served, serveErr = resolveAll(s.options.ServeOnly, s.cluster.served.Resolve)
	return fmt.Sprintf("%d to sync, %d to mirror, %d only to serve", len(s.resources), len(s.mirrored), len(s.served)),
		errors.Join(append(errs, mirrorErr, serveErr)...)
}

func resolveAll(names []string, resolve func(string) (catalog.API, error)) ([]resource, error) {
	var all []resource
	var errs []error
	for _, name := range names {
		found, err := resolve(name)
		if errs = append(errs, err); err == nil {
			all = append(all, resource{API: found})
		}
	}
	return all, errors.Join(errs...)
}

func namesOf(resources []resource) []schema.GroupResource {
	var names []schema.GroupResource
	for _, r := range resources {
		names = append(names, r.GroupResource())
	}
	return names
}

func (s *setup) addResource(kind config.Kind) error {
	found, err := s.resolve(kind.Resource)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(s.resources, func(r resource) bool { return r.GroupResource() == found.GroupResource() }); i >= 0 {
		s.resources[i].settings = append(s.resources[i].settings, kind)
	} else {
		s.resources = append(s.resources, resource{API: found, settings: []config.Kind{kind}})
	}
	return nil
}

func (s *setup) resolve(name string) (catalog.API, error) {
	found, err := s.cluster.served.Resolve(name)
	if err == nil && !found.Namespaced {
		err = fmt.Errorf("resource %s is cluster-scoped, and the agent handles only namespaced ones: take it off the list", name)
	}
	return found, err
}

func (w *workspace) findResources(ctx context.Context) (string, error) {
	if w.cluster == nil {
		return "", errNoCluster
	} else if w.upstream == nil {
		return "", errNoUpstream
	}
	var absent []string
	var errs []error
	for _, r := range slices.Concat([]resource{syncTargets}, w.resources, w.mirrored, w.served) {
		name := r.GroupResource().String()
		switch found, err := w.upstream.served.Resolve(name); {
		case slices.Contains(absent, name):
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

var syncTargets = resource{API: catalog.API{GroupVersionResource: api.SyncTargets, Versions: []string{api.SyncTargets.Version}}}

func (w *workspace) tryPublishing(ctx context.Context, names []string) error {
	allowed, err := w.upstream.allows(ctx, authorizationv1.ResourceAttributes{Verb: "create", Group: crds.Group, Resource: crds.Resource})
	if err == nil && !allowed {
		return fmt.Errorf("the workspace lacks %s, and the agent may not create CRDs: allow that, or run syncer register", strings.Join(names, ", "))
	}
	return err
}

// tryWidening fails unless an agent published the CRD, so that this one can add the cluster's version to it.
func (w *workspace) tryWidening(ctx context.Context, r resource, upstream catalog.API) error {
	crd, err := w.upstream.definition(ctx, r)
	if err == nil && crd.Annotations[api.AnnotationPublished] == "" {
		return fmt.Errorf("the workspace serves %s as %v and the cluster as %v: serve one version on both sides", r.GroupResource(), upstream.Versions, r.Versions)
	}
	return err
}

// findObjects looks up the kinds of the objects that the operator wants in each namespace.
func (w *workspace) findObjects(context.Context) (string, error) {
	if w.cluster == nil {
		return "", errNoCluster
	}
	var errs []error
	for _, manifest := range w.spec.Objects {
		u, err := manifest.Object()
		if err != nil {
			return "", err
		}
		kind := u.GroupVersionKind()
		found, err := w.resolve(kind.Kind + "." + kind.Version + "." + kind.Group)
		if errs = append(errs, err); err == nil && !slices.Contains(w.kept, found.GroupResource()) {
			w.kept = append(w.kept, found.GroupResource())
		}
	}
	return fmt.Sprintf("%d to keep in each namespace", len(w.spec.Objects)), errors.Join(errs...)
}

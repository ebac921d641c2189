// Package publisher makes one workspace serve a cluster's resources. The agent and `syncer register` both use it.
//
// A Source reads the definitions from the cluster, once for all workspaces. A Publisher looks at what its workspace
// serves, and creates or widens the CRDs that are needed. It never deletes a CRD, and it leaves alone an API that kcp, an
// APIBinding or a user's CRD provides.
package publisher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

// ErrDeleting means that the resource's CRD is being deleted, and its objects with it.
var ErrDeleting = errors.New("the CRD is being deleted")

// Served says how a resource can be synced.
type Served struct {
	// GroupVersionResource is in a version that both sides serve.
	schema.GroupVersionResource
	Kind string
	// UpstreamStatus and ClusterStatus say which side has a status subresource.
	UpstreamStatus, ClusterStatus bool
	// PathAnnotations holds the values of api.AnnotationPodSpecPaths on either side's CRD.
	PathAnnotations []string
	// ServerSideApplyOnly means that upstream refuses a strategic merge patch of this resource's lists. To
	// server-side apply each list is then one value, and whoever writes into a list comes to own all of it.
	ServerSideApplyOnly bool
	// Bound means that an APIBinding provides it, so that kcp calls none of the workspace's own webhooks for it.
	Bound bool
}

// Publisher publishes into one workspace. It relies on what it has read there until Refresh is called, or a request
// fails. It is safe for concurrent use.
type Publisher struct {
	// Expected returns the export that is to bring a resource, or nothing. In a workspace that binds that export, the Publisher
	// waits for the resource, since a CRD would stand in the export's way for good. Expected may be nil.
	Expected func(schema.GroupResource) apibinding.Export

	source   *Source
	upstream server
	survey   atomic.Pointer[survey]
	// checkingTypes lets CheckTypes write one policy at a time, since kcp is slow to compile them.
	checkingTypes sync.Mutex
}

// New returns a Publisher for a workspace. narrow says that the credential is that of an agent with --namespaces, which
// can read only the CRDs that it names, and leaves it to `syncer register` to write them.
func New(source *Source, upstream rest.Interface, narrow bool) *Publisher {
	p := &Publisher{source: source, upstream: server{side: "upstream", client: upstream}}
	p.survey.Store(newSurvey(p.upstream, narrow))
	return p
}

// Refresh forgets all that was read, for when the workspace's APIs may have changed.
func (p *Publisher) Refresh() { p.survey.Store(newSurvey(p.upstream, p.survey.Load().narrow)) }

// Ensure returns once upstream serves a resource of the cluster. It writes only what is missing.
func (p *Publisher) Ensure(ctx context.Context, a catalog.API) (Served, error) {
	clusterCRD, err := p.source.crdOf(ctx, a.GroupResource())
	if err != nil {
		return Served{}, err
	}
	found, err := p.provide(ctx, a, func(version string) (crds.Definition, error) { return p.source.Define(ctx, a, version) })
	if err != nil {
		return Served{}, err
	}
	if found.served.Namespaced != a.Namespaced {
		return Served{}, fmt.Errorf("%s is namespaced on one side only: give upstream the cluster's definition", a.GroupResource())
	}
	inCluster, err := p.source.describe(ctx, a, found.served.Version)
	if err != nil {
		return Served{}, err
	}
	return Served{
		GroupVersionResource: found.served.GroupVersionResource,
		Kind:                 a.Kind,
		UpstreamStatus:       found.served.Status,
		ClusterStatus:        inCluster.Status,
		PathAnnotations:      slices.Concat(clusterCRD.paths, pathAnnotation(found.crd)),
		ServerSideApplyOnly:  crds.MarkOf(found.crd).Guarded || found.bound.Guarded(),
		Bound:                found.bound != nil,
	}, nil
}

// Install returns once upstream serves a CRD of the agent's own, which it creates or widens as needed.
func (p *Publisher) Install(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	a, def, err := crds.Own(crd)
	if err == nil {
		_, err = p.provide(ctx, a, func(string) (crds.Definition, error) { return def, nil })
	}
	return err
}

// InstallLate is Install for a CRD that has been deleted, or that a workspace gets only when it needs it.
func (p *Publisher) InstallLate(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	p.Refresh()
	return p.Install(ctx, crd)
}

// InstallOwn is Install for SyncTargets and Placements. kcp takes a while to serve each, so it waits for both at once.
func (p *Publisher) InstallOwn(ctx context.Context) error {
	var installs errgroup.Group
	installs.Go(func() error { return p.Install(ctx, api.SyncTargetCRD()) })
	installs.Go(func() error { return p.Install(ctx, api.PlacementCRD()) })
	return installs.Wait()
}

// ServedByKCP reports whether the workspace serves a resource with neither a CRD nor an APIBinding, as it does ConfigMaps.
func (p *Publisher) ServedByKCP(ctx context.Context, a catalog.API) (bool, error) {
	found, err := p.survey.Load().inspect(ctx, a)
	return found.foreign() && found.crd == nil && found.bound == nil, err
}

// definer returns what to publish. version is the one that both sides serve already, or empty.
type definer func(version string) (crds.Definition, error)

// provide makes upstream serve a resource, and returns what upstream then has of it.
func (p *Publisher) provide(ctx context.Context, a catalog.API, define definer) (_ presence, err error) {
	defer func() {
		if err != nil {
			p.Refresh()
		}
	}()
	survey := p.survey.Load()
	found, err := survey.inspect(ctx, a)
	if err != nil {
		return presence{}, err
	}
	if !found.foreign() && found.crd == nil && p.Expected != nil {
		if err := survey.checkExpected(ctx, p.Expected(a.GroupResource())); err != nil {
			return presence{}, err
		}
	}
	if !found.foreign() {
		written, err := p.publish(ctx, found, define)
		switch {
		case err == nil:
			found.crd = written
		case survey.narrow && apierrors.IsForbidden(err) && found.served != nil:
			// An agent with narrow rights makes do with the CRD as register has published it.
		default:
			return presence{}, err
		}
	}
	if found.served != nil {
		return found, nil
	}
	if found.foreign() && len(found.otherVersions) > 0 {
		return presence{}, fmt.Errorf("upstream serves %s as %v and the cluster as %v: have them serve one version in common",
			a.GroupResource(), found.otherVersions, a.WantedFirst())
	}
	found.served, err = survey.awaitServed(ctx, a)
	return found, err
}

// publish creates or widens our CRD of a resource, and returns its metadata.
func (p *Publisher) publish(ctx context.Context, found presence, define definer) (*metav1.ObjectMeta, error) {
	version := ""
	if found.served != nil {
		version = found.served.Version
	}
	def, err := define(version)
	if err != nil {
		return nil, err
	}
	current := crds.MarkOf(found.crd)
	if def.Guarded, err = p.needsGuard(ctx, def, current); err != nil {
		return nil, err
	}
	if current.Includes(def) {
		return found.crd, nil
	}
	written, created, err := p.upstream.mergeCRD(ctx, crds.Change{Definition: def}, found.crd != nil)
	if created {
		p.survey.Load().created.Store(def.Name, essentials(written))
	} else {
		p.Refresh()
	}
	return written, err
}

func pathAnnotation(crd *metav1.ObjectMeta) []string {
	if crd == nil || crd.Annotations[api.AnnotationPodSpecPaths] == "" {
		return nil
	}
	return []string{crd.Annotations[api.AnnotationPodSpecPaths]}
}

// Package publish makes a cluster's APIs exist in a kcp workspace, as CRDs.
//
// A Source turns what the cluster serves into definitions: a built-in kind from its OpenAPI, a custom one from
// its CRD. A Publisher merges them into one workspace. A published CRD only ever widens, so clusters of
// different versions can share it. None is ever deleted, and an API that someone else provides is left alone.
package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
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

// Publisher publishes into one workspace. It goes by what it has read there until Refresh, or a failure. It is safe for
// concurrent use.
type Publisher struct {
	source   *Source
	upstream server
	survey   atomic.Pointer[survey]
}

// New returns a Publisher for the workspace that cfg names.
func New(source *Source, cfg *rest.Config, hc *http.Client) (*Publisher, error) {
	upstream, err := newServer("upstream", cfg, hc)
	if err != nil {
		return nil, err
	}
	p := &Publisher{source: source, upstream: upstream}
	p.survey.Store(newSurvey(upstream, false))
	return p, nil
}

// ReadByName keeps it from listing anything, for a credential that may not.
func (p *Publisher) ReadByName() { p.survey.Store(newSurvey(p.upstream, true)) }

// Refresh forgets all that was read, for when the workspace's APIs may have changed.
func (p *Publisher) Refresh() { p.survey.Store(newSurvey(p.upstream, p.survey.Load().byName)) }

// Ensure returns once upstream serves a resource of the cluster. It writes only what is missing.
func (p *Publisher) Ensure(ctx context.Context, a catalog.API) (Served, error) {
	offer, err := p.source.offer(ctx, a)
	if err != nil {
		return Served{}, err
	}
	found, err := p.provide(ctx, a, func(version string) (definition, error) {
		return p.source.define(ctx, offer, version)
	})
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
		PathAnnotations:      slices.Concat(offer.paths, pathAnnotation(found.crd)),
		ServerSideApplyOnly:  markOf(found.crd).guarded || found.bound.guarded(),
		Bound:                found.bound != nil,
	}, nil
}

// Install returns once upstream serves a CRD of the agent's own, which it creates or widens as needed.
func (p *Publisher) Install(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	a, def, err := defineOwn(crd)
	if err == nil {
		_, err = p.provide(ctx, a, func(string) (definition, error) { return def, nil })
	}
	return err
}

func defineOwn(crd *apiextensionsv1.CustomResourceDefinition) (a catalog.API, _ definition, _ error) {
	storage := storageVersion(&crd.Spec)
	if storage == nil {
		return a, definition{}, fmt.Errorf("the CRD %s has no storage version", crd.Name)
	}
	a.GroupVersionResource = schema.GroupVersionResource{Group: crd.Spec.Group, Version: storage.Name, Resource: crd.Spec.Names.Plural}
	def, err := newDefinition(fromAgent, crd.Spec, crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation])
	return a, def, err
}

// definer returns what to publish. version is the one that both sides serve already, if there is one.
type definer func(version string) (definition, error)

// provide makes upstream serve a resource, and returns what it then has.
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
	if !found.foreign() {
		written, err := p.publish(ctx, catalog.CRDName(a.GroupResource()), found, define)
		switch {
		case err == nil:
			found.crd = written
		case !apierrors.IsForbidden(err) || found.served == nil:
			return presence{}, err
		}
	}
	if found.served != nil {
		return found, nil
	}
	if found.foreign() && len(found.otherVersions) > 0 {
		return presence{}, fmt.Errorf("upstream serves %s as %v and the cluster as %v: have them serve one version in common",
			a.GroupResource(), found.otherVersions, versionsOf(a))
	}
	found.served, err = survey.awaitServed(ctx, a)
	return found, err
}

// publish brings our CRD up to date, and returns its metadata.
func (p *Publisher) publish(ctx context.Context, name string, found presence, define definer) (*metav1.ObjectMeta, error) {
	version := ""
	if found.served != nil {
		version = found.served.Version
	}
	def, err := define(version)
	if err != nil {
		return nil, err
	}
	current := markOf(found.crd)
	guarded, err := p.needsGuard(ctx, def, current)
	if err != nil {
		return nil, err
	}
	if current.covers(def, guarded) {
		return found.crd, nil
	}
	written, created, err := p.upstream.mergeCRD(ctx, change{name: name, def: def, guarded: guarded}, found.crd != nil)
	if created {
		p.survey.Load().created.Store(name, essentials(written))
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

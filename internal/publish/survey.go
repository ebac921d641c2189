package publish

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// survey is what has been read of a workspace's APIs. Each question is asked once, for all resources.
type survey struct {
	server
	// byName says that the credential may list neither CRDs nor APIBindings.
	byName bool
	// waiters are those who wait for a new CRD to be served.
	waiters *pace.Lobby

	versions memo[schema.GroupVersion, []catalog.API]
	groups   memo[string, []metav1.GroupVersionForDiscovery]
	crds     memo[struct{}, map[string]*metav1.ObjectMeta]
	bindings memo[struct{}, []Binding]
	build    memo[struct{}, version.Info]
	// created has, by name, the metadata of the CRDs that were made after it.
	created sync.Map
}

func newSurvey(upstream server, byName bool) *survey {
	return &survey{server: upstream, byName: byName, waiters: pace.NewLobby(1, longestTurn)}
}

// lookup returns nil if the resource is not served in that version, by a read that has begun after some time.
func (s *survey) lookup(ctx context.Context, gvr schema.GroupVersionResource, since time.Time) (*catalog.API, error) {
	served, err := s.versions.since(ctx, gvr.GroupVersion(), since, func() ([]catalog.API, error) { return s.discover(ctx, gvr.GroupVersion()) })
	return named(served, gvr.Resource), err
}

func (s *survey) versionsIn(ctx context.Context, name string) ([]metav1.GroupVersionForDiscovery, error) {
	return s.groups.get(ctx, name, func() ([]metav1.GroupVersionForDiscovery, error) {
		var group metav1.APIGroup
		err := s.do(ctx, "discovering "+name, s.get("/apis", name), &group)
		return group.Versions, ignoreNotFound(err)
	})
}

// crd returns nil if there is none.
func (s *survey) crd(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	if made, found := s.created.Load(name); found {
		return made.(*metav1.ObjectMeta), nil
	}
	all, err := s.crds.get(ctx, struct{}{}, func() (map[string]*metav1.ObjectMeta, error) { return s.listCRDs(ctx) })
	switch {
	case err == nil && all == nil:
		return s.readCRDMetadata(ctx, name)
	case all[name] == nil:
		return nil, err
	}
	return all[name], s.checkStaying(all[name])
}

// listCRDs returns nil if it may not.
func (s *survey) listCRDs(ctx context.Context) (map[string]*metav1.ObjectMeta, error) {
	if s.byName {
		return nil, nil
	}
	var list metav1.PartialObjectMetadataList
	if err := s.do(ctx, "listing the CRDs", s.get(crdPath).SetHeader("Accept", metadataList), &list); apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	all := map[string]*metav1.ObjectMeta{}
	for _, crd := range list.Items {
		all[crd.Name] = essentials(&crd.ObjectMeta)
	}
	return all, nil
}

// essentials leaves out what would be kept for nothing, in each of many workspaces.
func essentials(crd *metav1.ObjectMeta) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: crd.Name, UID: crd.UID, DeletionTimestamp: crd.DeletionTimestamp, Annotations: map[string]string{
		api.AnnotationPublished: crd.Annotations[api.AnnotationPublished], api.AnnotationPodSpecPaths: crd.Annotations[api.AnnotationPodSpecPaths],
	}}
}

// bound returns nil unless an APIBinding is known to provide the resource.
func (s *survey) bound(ctx context.Context, resource schema.GroupResource) (*BoundResource, error) {
	bindings, err := s.bindings.get(ctx, struct{}{}, func() ([]Binding, error) {
		if s.byName {
			return nil, nil
		}
		found, err := ListBindings(ctx, s.client)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil, nil
		}
		return found, err
	})
	for _, b := range bindings {
		if found := b.Provides(resource); found != nil {
			return found, nil
		}
	}
	return nil, err
}

func (s *survey) version(ctx context.Context) (version.Info, error) {
	return s.build.get(ctx, struct{}{}, func() (info version.Info, err error) {
		err = s.do(ctx, "reading the version", s.get("/version"), &info)
		return info, err
	})
}

package publisher

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
)

// survey is what has been read of a workspace's APIs. Each question is asked once, for all resources.
type survey struct {
	server
	// narrow says that the credential may list neither CRDs nor APIBindings, and may not write CRDs.
	narrow bool
	// waiters are those who wait for a new CRD to be served.
	waiters *pace.Lobby

	versions memo[schema.GroupVersion, []catalog.API]
	groups   memo[string, []metav1.GroupVersionForDiscovery]
	crds     memo[struct{}, map[string]*metav1.ObjectMeta]
	bindings memo[struct{}, []apibinding.Binding]
	version  memo[struct{}, version.Info]
	// created has, by name, the metadata of the CRDs that the Publisher has made since the survey began.
	created sync.Map
}

func newSurvey(upstream server, narrow bool) *survey {
	return &survey{server: upstream, narrow: narrow, waiters: pace.NewLobby(1, longestTurn)}
}

// lookup returns a resource as upstream serves it, or nil. It reads discovery again unless the last read began after since.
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

// crd returns the metadata of a CRD, or nil if there is none.
func (s *survey) crd(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	if made, found := s.created.Load(name); found {
		return made.(*metav1.ObjectMeta), nil
	}
	if s.narrow {
		return s.readCRDMetadata(ctx, name)
	}
	all, err := s.crds.get(ctx, struct{}{}, func() (map[string]*metav1.ObjectMeta, error) { return s.listCRDs(ctx) })
	if all[name] == nil {
		return nil, err
	}
	return all[name], s.checkStaying(all[name])
}

func (s *survey) listCRDs(ctx context.Context) (map[string]*metav1.ObjectMeta, error) {
	var list metav1.PartialObjectMetadataList
	if err := s.do(ctx, "listing the CRDs", s.get(crdPath).SetHeader("Accept", metadataList), &list); err != nil {
		return nil, err
	}
	all := map[string]*metav1.ObjectMeta{}
	for _, crd := range list.Items {
		all[crd.Name] = essentials(&crd.ObjectMeta)
	}
	return all, nil
}

// essentials returns the part of the metadata that is needed later, since each of many workspaces keeps it.
func essentials(crd *metav1.ObjectMeta) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: crd.Name, UID: crd.UID, DeletionTimestamp: crd.DeletionTimestamp, Annotations: map[string]string{
		api.AnnotationPublished: crd.Annotations[api.AnnotationPublished], api.AnnotationPodSpecPaths: crd.Annotations[api.AnnotationPodSpecPaths],
	}}
}

func (s *survey) allBindings(ctx context.Context) ([]apibinding.Binding, error) {
	return s.bindings.get(ctx, struct{}{}, func() ([]apibinding.Binding, error) {
		if s.narrow {
			return nil, nil
		}
		found, err := apibinding.List(ctx, s.client)
		return found, ignoreNotFound(err) // A server that is not kcp has no APIBindings.
	})
}

// checkExpected returns an error if the workspace binds the export, from which a missing resource has yet to come.
func (s *survey) checkExpected(ctx context.Context, export apibinding.Export) error {
	bindings, err := s.allBindings(ctx)
	if binding := export.Among(bindings); binding != nil {
		return fmt.Errorf("the export %s has yet to bring it: if that lasts, see the APIBinding %s, and check that syncer onboard runs", export, binding.Metadata.Name)
	}
	return err
}

// bound returns nil unless an APIBinding is known to provide the resource.
func (s *survey) bound(ctx context.Context, resource schema.GroupResource) (*apibinding.Resource, error) {
	bindings, err := s.allBindings(ctx)
	for _, b := range bindings {
		if found := b.Provides(resource); found != nil {
			return found, nil
		}
	}
	return nil, err
}

package publisher

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	crdPath      = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	metadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// server makes the few requests that this package needs of either side.
type server struct {
	// side names the server in errors.
	side   string
	client rest.Interface
}

func (s server) get(segments ...string) *rest.Request {
	return s.client.Get().AbsPath(segments...).SetHeader("Accept", runtime.ContentTypeJSON)
}

// do sends a request and decodes its answer. doing says what it was for, as in "reading the CRD pods.core".
func (s server) do(ctx context.Context, doing string, req *rest.Request, into any) error {
	if err := connect.Do(ctx, req, into); err != nil {
		return fmt.Errorf("%s %s: %w", doing, s.side, err)
	}
	return nil
}

// readCRD returns nil if there is no such CRD.
func (s server) readCRD(ctx context.Context, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := s.do(ctx, "reading the CRD "+name, s.get(crdPath, name), &crd); err != nil {
		return nil, ignoreNotFound(err)
	}
	return &crd, s.checkStaying(&crd.ObjectMeta)
}

// readCRDMetadata is readCRD without the schemas, which are nearly all of the cost.
func (s server) readCRDMetadata(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	var crd metav1.PartialObjectMetadata
	if err := s.do(ctx, "reading the CRD "+name, s.get(crdPath, name).SetHeader("Accept", metadataOnly), &crd); err != nil {
		return nil, ignoreNotFound(err)
	}
	return &crd.ObjectMeta, s.checkStaying(&crd.ObjectMeta)
}

func (s server) checkStaying(crd *metav1.ObjectMeta) error {
	if crd.DeletionTimestamp != nil {
		return fmt.Errorf("%s %s: %w", crd.Name, s.side, ErrDeleting)
	}
	return nil
}

func (s server) writeCRD(ctx context.Context, name string, body []byte, exists bool) (*metav1.ObjectMeta, error) {
	doing, req := "creating the CRD ", s.client.Post().AbsPath(crdPath)
	if exists {
		doing, req = "updating the CRD ", s.client.Put().AbsPath(crdPath, name)
	}
	req = req.Param("fieldManager", api.FieldManager).Body(body).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", metadataOnly)
	var written metav1.PartialObjectMetadata
	if err := s.do(ctx, doing+name, req, &written); err != nil {
		return nil, err
	}
	return &written.ObjectMeta, nil
}

func (s server) readOpenAPI(ctx context.Context, gv schema.GroupVersion, into any) error {
	return s.do(ctx, "reading the OpenAPI of "+gv.String(), s.get("/openapi/v3", catalog.VersionPath(gv)), into)
}

// discover reads a version's own document, because kcp leaves CRDs of the core group out of the aggregated one.
func (s server) discover(ctx context.Context, gv schema.GroupVersion) ([]catalog.API, error) {
	var list metav1.APIResourceList
	err := s.do(ctx, "discovering "+gv.String(), s.get(catalog.VersionPath(gv)), &list)
	return catalog.Describe(gv, list.APIResources), ignoreNotFound(err)
}

// named returns the resource of that name, or nil.
func named(apis []catalog.API, resource string) *catalog.API {
	if i := slices.IndexFunc(apis, func(a catalog.API) bool { return a.Resource == resource }); i >= 0 {
		return &apis[i]
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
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
	client *rest.RESTClient
}

func newServer(side string, cfg *rest.Config, hc *http.Client) (server, error) {
	client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(cfg), hc)
	if err != nil {
		return server{}, fmt.Errorf("making a client for the server %s: %w", side, err)
	}
	return server{side: side, client: client}, nil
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

// readCRD returns nil if there is none.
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

// apply writes an object server-side, which takes no right beyond its name.
func (s server) apply(ctx context.Context, path string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	req := s.client.Patch(types.ApplyYAMLPatchType).AbsPath(path).Param("fieldManager", api.FieldManager).Param("force", "true")
	return s.do(ctx, "applying "+path, req.SetHeader("Accept", metadataOnly).Body(body), &metav1.PartialObjectMetadata{})
}

// discover reads a version's own document, because kcp leaves CRDs of the core group out of the aggregated one.
func (s server) discover(ctx context.Context, gv schema.GroupVersion) ([]catalog.API, error) {
	var list metav1.APIResourceList
	err := s.do(ctx, "discovering "+gv.String(), s.get(VersionPath(gv)), &list)
	return catalog.Describe(gv, list.APIResources), ignoreNotFound(err)
}

// named returns the resource of that name, or nil.
func named(apis []catalog.API, resource string) *catalog.API {
	if i := slices.IndexFunc(apis, func(a catalog.API) bool { return a.Resource == resource }); i >= 0 {
		return &apis[i]
	}
	return nil
}

// VersionPath returns where a server has a version of a group.
func VersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

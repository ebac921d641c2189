package syncer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// requestTimeout is a little over the minute after which an API server gives up by itself.
const requestTimeout = 70 * time.Second

// side is one resource on one server: its cache, and requests whose answers go into that cache.
type side struct {
	*watch.Store
	server *connect.Server
	watch.Endpoint
	// client is for the rare requests whose answers need no caching.
	client dynamic.NamespaceableResourceInterface
	// marked says that the cache holds only objects with an origin label.
	marked bool
	trim   func(*watch.Object) *watch.Object
}

func newSide(server *connect.Server, resource schema.GroupVersionResource, cfg watch.Config) side {
	cfg.Endpoint = watch.Endpoint{Client: server.REST, Resource: resource}
	return side{
		Store: watch.New(cfg), server: server, Endpoint: cfg.Endpoint, client: server.Dynamic.Resource(resource),
		marked: cfg.Selector != "", trim: cfg.Trim,
	}
}

// send caches the answer to a request, with its content.
func (s side) send(ctx context.Context, request *rest.Request) (*watch.Object, error) {
	o, err := watch.Fetch(ctx, request)
	if err == nil && (!s.marked || o.Origin != "") {
		if s.trim != nil {
			o.Claims = s.trim(o).Claims
		}
		s.Put(o)
	}
	return o, err
}

func (s side) write(verb, namespace string, body any) (*rest.Request, error) {
	data, err := json.Marshal(body)
	// Any other validation has the server parse the body a second time, for warnings that nobody would read.
	return s.Request(verb, namespace).Param("fieldManager", api.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore).Body(data), err
}

// fetch asks the server. It returns nil for an object that the server says is absent.
func (s side) fetch(ctx context.Context, namespace, name string) (*watch.Object, error) {
	o, err := s.send(ctx, s.Request(http.MethodGet, namespace).Name(name))
	if absent(err, name) {
		return nil, nil
	}
	return o, s.server.Explain(err)
}

// read is fetch, decoded.
func (s side) read(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	o, err := s.fetch(ctx, namespace, name)
	if o == nil {
		return nil, err
	}
	return o.Decode(), nil
}

func (s side) create(ctx context.Context, u *unstructured.Unstructured) (*watch.Object, error) {
	request, err := s.write(http.MethodPost, u.GetNamespace(), u.Object)
	if err != nil {
		return nil, err
	}
	o, err := s.send(ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON))
	return o, s.server.Explain(err)
}

// apply returns the server's error as it is, for refusal to pass on.
func (s side) apply(ctx context.Context, u *unstructured.Unstructured) (live, error) {
	request, err := s.write(http.MethodPatch, u.GetNamespace(), u.Object)
	if err != nil {
		return live{}, err
	}
	o, err := s.send(ctx, request.Name(u.GetName()).Param("force", "true").SetHeader("Content-Type", string(types.ApplyYAMLPatchType)))
	if err != nil {
		return live{}, err
	}
	return live{o.Decode(), o.Managers}, nil
}

// absent tells a missing object from a missing resource or workspace, which are 404s too.
func absent(err error, name string) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}

// load returns a cached object's content, from the server if only its metadata is cached.
func (s side) load(ctx context.Context, o *watch.Object) (*unstructured.Unstructured, error) {
	if o.Whole() {
		return o.Decode(), nil
	}
	u, err := s.read(ctx, o.Namespace, o.Name)
	if err == nil && (u == nil || u.GetResourceVersion() != o.ResourceVersion) {
		return nil, errStale
	}
	return u, err
}

func (s side) patch(ctx context.Context, u metav1.Object, kind types.PatchType, patch any, subresource ...string) (*unstructured.Unstructured, error) {
	request, err := s.write(http.MethodPatch, u.GetNamespace(), patch)
	if err != nil {
		return nil, err
	}
	o, err := s.send(ctx, request.Name(u.GetName()).SubResource(subresource...).SetHeader("Content-Type", string(kind)))
	if err != nil {
		return nil, s.server.Explain(err)
	}
	return o.Decode(), nil
}

// setMetadata merges one field into an object's metadata, provided that the object has not changed.
func (s side) setMetadata(ctx context.Context, u metav1.Object, name string, value any) (*unstructured.Unstructured, error) {
	metadata := map[string]any{"resourceVersion": u.GetResourceVersion(), name: value}
	return s.patch(ctx, u, types.MergePatchType, map[string]any{"metadata": metadata})
}

// annotate sets an annotation, or removes it if the value is empty.
func (s side) annotate(ctx context.Context, u metav1.Object, key, value string) (*unstructured.Unstructured, error) {
	if value == "" {
		return s.setMetadata(ctx, u, "annotations", map[string]any{key: nil})
	}
	return s.setMetadata(ctx, u, "annotations", map[string]any{key: value})
}

// update writes the difference between two states of an object, provided that it is still in the first.
func (s side) update(ctx context.Context, before, after *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	unversioned := before.DeepCopy()
	unversioned.SetResourceVersion("")
	from, fromErr := json.Marshal(unversioned.Object)
	to, toErr := json.Marshal(after.Object)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err := errors.Join(fromErr, toErr, err); err != nil {
		return nil, err
	}
	return s.patch(ctx, before, types.MergePatchType, json.RawMessage(patch))
}

// setStatus replaces an object's status. Only the UID is a condition: an edit meanwhile is no conflict.
func (s side) setStatus(ctx context.Context, u metav1.Object, status any, subresource bool) (*unstructured.Unstructured, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch := []operation{{"test", "/metadata/uid", u.GetUID()}, {"add", "/status", status}}
	if subresource {
		return s.patch(ctx, u, types.JSONPatchType, patch, "status")
	}
	return s.patch(ctx, u, types.JSONPatchType, patch)
}

// remove deletes an object, but no successor of it.
func (s side) remove(ctx context.Context, namespace, name string, uid types.UID, propagation metav1.DeletionPropagation) error {
	err := s.client.Namespace(namespace).Delete(ctx, name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation,
	})
	if err == nil || absent(err, name) {
		return nil
	}
	return s.server.Explain(err)
}

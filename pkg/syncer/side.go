package syncer

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/connect"
	"github.com/kcp-syncer/syncer/internal/watch"
)

// requestTimeout is a little over the minute after which an API server gives up by itself.
const requestTimeout = 70 * time.Second

// side is one resource on one server: its cache, and requests whose answers go into that cache.
type side struct {
	*watch.Store
	server *connect.Server
	client dynamic.NamespaceableResourceInterface
	// marked says that the cache holds only objects with an origin label.
	marked bool
	trim   func(*unstructured.Unstructured) *watch.Object
}

func newSide(server *connect.Server, resource schema.GroupVersionResource, cfg watch.Config) side {
	cfg.Objects = server.Dynamic.Resource(resource)
	if cfg.Trim == nil {
		cfg.Trim = watch.Complete
	}
	return side{Store: watch.New(cfg), server: server, client: cfg.Objects, marked: cfg.Selector != "", trim: cfg.Trim}
}

// answer caches the outcome of a request.
func (s side) answer(u *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, s.server.Explain(err)
	}
	if o := s.trim(u); !s.marked || o.Origin != "" {
		if !o.Whole() {
			o.Fill(u)
		}
		s.Put(o)
	}
	return u, nil
}

// read asks the server. It returns nil for an object that the server says is absent.
func (s side) read(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	u, err := s.client.Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if absent(err, name) {
		return nil, nil
	}
	return s.answer(u, err)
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
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: api.FieldManager}
	return s.answer(s.client.Namespace(u.GetNamespace()).Patch(ctx, u.GetName(), kind, data, options, subresource...))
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

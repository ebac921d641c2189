package apply

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// write is one request with a body.
type write struct {
	verb, namespace, name string
	contentType           types.PatchType
	subresource           []string
	body                  any
}

// operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (c Client) write(ctx context.Context, w write) (*Object, error) {
	if err := c.passGate(ctx, w.name); err != nil {
		return nil, err
	}
	// Any other validation has the server parse the body a second time, for warnings that nobody would read.
	request, err := c.prepare(w, metav1.FieldValidationIgnore)
	if err != nil {
		return nil, err
	}
	o, managedFields, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Object{o, o.Decode(), managedFields}, nil
}

func (c Client) prepare(w write, fieldValidation string) (*rest.Request, error) {
	request, requestErr := c.request(w.verb, w.namespace, w.name)
	data, bodyErr := json.Marshal(w.body)
	if err := errors.Join(requestErr, bodyErr); err != nil {
		return nil, err
	}
	if w.contentType == types.ApplyYAMLPatchType {
		request.Param("force", "true")
	}
	request.Param("fieldManager", c.endpoint.Marks.FieldManager).Param("fieldValidation", fieldValidation)
	return request.SubResource(w.subresource...).SetHeader("Content-Type", string(w.contentType)).Body(data), nil
}

// Create makes an object.
func (c Client) Create(ctx context.Context, u *unstructured.Unstructured) (*Object, error) {
	return c.write(ctx, write{http.MethodPost, u.GetNamespace(), u.GetName(), types.PatchType(runtime.ContentTypeJSON), nil, u.Object})
}

// Apply writes over one object, server-side and by force. Over nil it only creates, and else fails with a conflict.
func (c Client) Apply(ctx context.Context, u *unstructured.Unstructured, over *watch.Object) (*Object, error) {
	if over != nil {
		u.SetUID(over.UID)
	} else {
		// No object has this version, and one that does not exist yet is not asked for any.
		u.SetResourceVersion("1")
	}
	return c.Overwrite(ctx, u)
}

// Overwrite is Apply over whatever has the name.
func (c Client) Overwrite(ctx context.Context, u *unstructured.Unstructured) (*Object, error) {
	return c.write(ctx, write{http.MethodPatch, u.GetNamespace(), u.GetName(), types.ApplyYAMLPatchType, nil, u.Object})
}

// Merge sends a JSON merge patch.
func (c Client) Merge(ctx context.Context, o *watch.Object, patch any, subresource ...string) (*Object, error) {
	return c.write(ctx, write{http.MethodPatch, o.Namespace, o.Name, types.MergePatchType, subresource, patch})
}

// MergeByKeys sends a strategic merge patch, which only a built-in kind of a cluster takes.
func (c Client) MergeByKeys(ctx context.Context, o *watch.Object, patch any, subresource ...string) (*Object, error) {
	return c.write(ctx, write{http.MethodPatch, o.Namespace, o.Name, types.StrategicMergePatchType, subresource, patch})
}

// Patch sends a JSON patch, provided that the object has not changed. An empty one is not sent.
func Patch[Operation any](ctx context.Context, c Client, o *watch.Object, operations []Operation) (*watch.Object, error) {
	if len(operations) == 0 {
		return o, nil
	}
	// A failed test would be an invalid request. This is a conflict.
	patch := []any{operation{"replace", "/metadata/resourceVersion", o.ResourceVersion}}
	for _, op := range operations {
		patch = append(patch, op)
	}
	patched, err := c.write(ctx, write{http.MethodPatch, o.Namespace, o.Name, types.JSONPatchType, nil, patch})
	if err != nil {
		return nil, err
	}
	return patched.Object, nil
}

// SetMetadata merges one field into an object's metadata, provided that the object has not changed.
func (c Client) SetMetadata(ctx context.Context, o *watch.Object, name string, value any) (*Object, error) {
	return c.Merge(ctx, o, map[string]any{"metadata": map[string]any{"resourceVersion": o.ResourceVersion, name: value}})
}

// Annotate sets an annotation, or removes it if the value is empty.
func (c Client) Annotate(ctx context.Context, o *watch.Object, key, value string) (*Object, error) {
	if value == "" {
		return c.SetMetadata(ctx, o, "annotations", map[string]*string{key: nil})
	}
	return c.SetMetadata(ctx, o, "annotations", map[string]string{key: value})
}

// Label sets a label.
func (c Client) Label(ctx context.Context, o *watch.Object, key, value string) (*Object, error) {
	return c.SetMetadata(ctx, o, "labels", map[string]string{key: value})
}

// Update writes the difference between two states of an object, provided that it is still in the first.
func (c Client) Update(ctx context.Context, before *Object, after *unstructured.Unstructured) (*Object, error) {
	unversioned := before.Content.DeepCopy()
	unversioned.SetResourceVersion("")
	from, fromErr := json.Marshal(unversioned.Object)
	to, toErr := json.Marshal(after.Object)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err := errors.Join(fromErr, toErr, err); err != nil {
		return nil, err
	}
	return c.Merge(ctx, before.Object, json.RawMessage(patch))
}

// Amend is Update for two states of a typed object, of which the first was decoded from o. It sends nothing if they are the same.
func Amend[T any](ctx context.Context, c Client, o *watch.Object, before, after *T) error {
	from, fromErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	to, toErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err := errors.Join(fromErr, toErr); err != nil || reflect.DeepEqual(from, to) {
		return err
	}
	_, err := c.Update(ctx, &Object{Object: o, Content: &unstructured.Unstructured{Object: from}}, &unstructured.Unstructured{Object: to})
	return err
}

// CreateTyped is Create for a typed object, which must say what kind it is.
func CreateTyped[T any](ctx context.Context, c Client, object *T) (*Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	return c.Create(ctx, &unstructured.Unstructured{Object: content})
}

// StatusOptions say how a status is written.
type StatusOptions struct {
	// Subresource says that the resource has one for it.
	Subresource bool
	// Shared says that others write to it too, and so makes any change meanwhile a conflict. Else only the UID is a condition.
	Shared bool
}

// SetStatus replaces an object's status.
func (c Client) SetStatus(ctx context.Context, o *watch.Object, status any, options StatusOptions) (*Object, error) {
	condition := operation{"test", "/metadata/uid", o.UID}
	if options.Shared {
		condition = operation{"replace", "/metadata/resourceVersion", o.ResourceVersion}
	}
	w := write{http.MethodPatch, o.Namespace, o.Name, types.JSONPatchType, nil, []operation{condition, {"add", "/status", status}}}
	if options.Subresource {
		w.subresource = []string{"status"}
	}
	return c.write(ctx, w)
}

// Delete deletes an object, but no successor of it.
func (c Client) Delete(ctx context.Context, o *watch.Object, propagation metav1.DeletionPropagation) error {
	return c.DeleteWith(ctx, o, metav1.DeleteOptions{PropagationPolicy: &propagation})
}

// DeleteWith is Delete with any options. Of their preconditions, only the resource version counts.
func (c Client) DeleteWith(ctx context.Context, o *watch.Object, asked metav1.DeleteOptions) error {
	asked.Preconditions = &metav1.Preconditions{UID: &o.UID, ResourceVersion: ptr.Deref(asked.Preconditions, metav1.Preconditions{}).ResourceVersion}
	if err := c.passGate(ctx, o.Name); err != nil {
		return err
	}
	request, requestErr := c.request(http.MethodDelete, o.Namespace, o.Name)
	options, bodyErr := json.Marshal(asked)
	if err := errors.Join(requestErr, bodyErr); err != nil {
		return err
	}
	if err := request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options).Do(ctx).Error(); !absent(err, o.Name) {
		return c.Server.Explain(err)
	}
	return nil
}

package gateway

import (
	"cmp"
	"net/http"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
)

var collectionPath = regexp.MustCompile(`^(?:/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/namespaces/[^/]+/([^/]+)/?$`)

// looseWrites completes the writes that a built-in kind takes and a CRD refuses: one that names no kind, and an update
// that names no resource version, and so is for whichever the object has.
type looseWrites struct{ kcp *upstream }

// written returns the address of the object, or of the collection that it is to join.
func written(r *http.Request, a address) address {
	if m := collectionPath.FindStringSubmatch(r.URL.Path); m != nil && r.Method == http.MethodPost {
		return address{group: m[1], resource: m[2]}
	} else if r.Method == http.MethodPut && (a.subresource == "" || a.subresource == "status") {
		return a
	}
	return address{}
}

func (looseWrites) takes(r *http.Request, a address) bool {
	return (r.Method == http.MethodPost || r.Method == http.MethodPut) && written(r, a).isPublished()
}

func (h looseWrites) serve(w http.ResponseWriter, r *http.Request, a address) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	a = written(r, a)
	object := decodeLoosely(body)
	unversioned := r.Method == http.MethodPut && object != nil && object.GetResourceVersion() == ""
	if object == nil || object.GetKind() != "" && object.GetAPIVersion() != "" && !unversioned {
		h.kcp.proxy().ServeHTTP(w, r)
		return nil
	}
	kind, _ := builtin.Resolve(a.resource) // It is published.
	object.SetKind(cmp.Or(object.GetKind(), kind.Kind))
	object.SetAPIVersion(cmp.Or(object.GetAPIVersion(), kind.GroupVersion().String()))
	if unversioned {
		return h.overwrite(w, r, a, object)
	}
	completed, err := object.MarshalJSON()
	if err == nil {
		h.kcp.proxy().ServeHTTP(w, withBody(r, runtime.ContentTypeJSON, completed))
	}
	return err
}

func (h looseWrites) overwrite(w http.ResponseWriter, r *http.Request, a address, object *unstructured.Unstructured) error {
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(conflictRetries, func() error {
		var current metav1.PartialObjectMetadata
		if err := c.read(r.Context(), a.object, &current); err != nil {
			return err
		}
		object.SetResourceVersion(current.ResourceVersion)
		body, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		return h.kcp.attempt(w, withBody(r, runtime.ContentTypeJSON, body))
	})
}

// decodeLoosely takes JSON or protobuf. It returns nil for anything else, which is for kcp to judge.
func decodeLoosely(body []byte) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if utiljson.Unmarshal(body, &object.Object) == nil && object.Object != nil {
		return object
	}
	if isProtobuf, _, _ := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).RecognizesData(body); !isProtobuf {
		return nil
	}
	typed, err := decodeTyped(body, nil, nil)
	if err != nil {
		return nil
	}
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
		return nil
	}
	return object
}

package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// statusMetadata stores the labels and annotations that come with a write to the status of a built-in kind. A cluster stores
// them, and a CRD drops them. They follow the status in a second request, which needs the caller's right to patch the object.
type statusMetadata struct{ next http.Handler }

func (statusMetadata) takes(r *http.Request, a address) bool {
	return a.subresource == "status" && (r.Method == http.MethodPut || r.Method == http.MethodPatch) && a.isPublished() && !fromAgent(r)
}

func (h statusMetadata) serve(w http.ResponseWriter, r *http.Request, a address) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	r.Header.Set("Accept", runtime.ContentTypeJSON)
	r.Header.Del("Accept-Encoding")
	status := h.pass(w, r)
	answer := status.body.Bytes()
	if patchType, patch := droppedMetadata(a.resource, patchTypeOf(r), body, answer); status.code == http.StatusOK && patch != nil {
		answer = h.store(w, r, a, patchType, patch, answer)
	}
	w.WriteHeader(status.code)
	_, _ = w.Write(answer) // The caller may have left.
	return nil
}

func (h statusMetadata) pass(w http.ResponseWriter, r *http.Request) *heldAnswer {
	held := &heldAnswer{ResponseWriter: w, code: http.StatusOK}
	w.Header().Del("Content-Type")
	h.next.ServeHTTP(held, r)
	w.Header().Del("Content-Length")
	return held
}

// store patches the object itself, and returns the answer that replaces the one to the write of the status.
func (h statusMetadata) store(w http.ResponseWriter, r *http.Request, a address, patchType types.PatchType, patch, answer []byte) []byte {
	second, query := withBody(r, string(patchType), patch), r.URL.Query()
	query.Del("force")
	second.Method, second.URL.Path, second.URL.RawPath, second.URL.RawQuery = http.MethodPatch, a.object, "", query.Encode()
	patched := h.pass(w, second)
	switch stored := patched.body.Bytes(); {
	case patched.code != http.StatusOK:
		// A refusal would be untrue, since the status is stored.
		warning, _ := utilnet.NewWarningHeader(299, "", fmt.Sprintf("the status was stored, but not the labels and annotations: %q", gjson.GetBytes(stored, "message").Str))
		w.Header().Add("Warning", warning) // A quoted text is always valid.
		return answer
	case query.Has("dryRun"):
		// Neither dry run has seen the other.
		return bytes.Replace(answer, []byte(gjson.GetBytes(answer, "metadata").Raw), []byte(gjson.GetBytes(stored, "metadata").Raw), 1)
	default:
		return stored
	}
}

// droppedMetadata returns a patch of the labels and annotations that a write to the status asked for and the answer lacks, or nil.
// The patch type of an update is empty.
func droppedMetadata(resource string, patchType types.PatchType, body, answer []byte) (types.PatchType, []byte) {
	fields := []string{"annotations", "labels"}
	if resource == "deployments" {
		fields = fields[:1] // Kubernetes keeps a Deployment's labels as they are.
	}
	if patchType == types.JSONPatchType {
		return patchType, operationsOn(fields, body)
	}
	written, shown := decodeLoosely(asJSON(body)), decodeLoosely(answer)
	if written == nil || shown == nil {
		return "", nil
	}
	asked, stored := metadataOf(fields, written), metadataOf(fields, shown)
	if patchType != "" {
		asked, _ = jsonpatch.MergePatch(stored, asked) // Both are JSON objects.
	}
	patch, err := jsonpatch.CreateMergePatch(stored, asked)
	if err != nil || string(patch) == "{}" {
		return "", nil
	}
	// The UID keeps the patch off a new object of the same name.
	patch, _ = jsonpatch.MergeMergePatches(patch, fmt.Appendf(nil, `{"metadata": {"uid": %q}}`, gjson.GetBytes(answer, "metadata.uid").Str))
	return types.MergePatchType, patch
}

// metadataOf returns an object in JSON that has only some fields of the metadata of another.
func metadataOf(fields []string, object *unstructured.Unstructured) []byte {
	metadata := map[string]any{}
	for _, name := range fields {
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", name); found {
			metadata[name] = value
		}
	}
	text, _ := json.Marshal(map[string]any{"metadata": metadata}) // It came from JSON.
	return text
}

// operationsOn returns the part of a JSON patch that changes some fields of the metadata, or nil.
func operationsOn(fields []string, patch []byte) []byte {
	operations, _ := jsonpatch.DecodePatch(patch) // If it is no patch, kcp has refused it.
	operations = slices.DeleteFunc(operations, func(o jsonpatch.Operation) bool {
		path, _ := o.Path()
		return o.Kind() == "test" || !slices.ContainsFunc(fields, func(name string) bool { return strings.HasPrefix(path+"/", "/metadata/"+name+"/") })
	})
	if len(operations) == 0 {
		return nil
	}
	text, _ := json.Marshal(operations) // It came from JSON.
	return text
}

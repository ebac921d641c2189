package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/gateway/autoscaler"
	"github.com/kcp-syncer/syncer/internal/gateway/discovery"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var autoscalerPath = regexp.MustCompile(`^(/clusters/[^/]+)?/apis/autoscaling/v1/(?:watch/)?(?:namespaces/[^/]+/)?horizontalpodautoscalers(?:/|$)`)

// oldAutoscalers serves autoscaling/v1 in a workspace that has only autoscaling/v2. The rest of the chain sees a request in v2.
type oldAutoscalers struct {
	next http.Handler
	kcp  *upstream
}

func (h oldAutoscalers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := autoscalerPath.FindStringSubmatch(r.URL.Path); path == nil {
		h.next.ServeHTTP(w, r)
	} else if err := h.serve(w, r, path[1]); err != nil {
		tunnel.Refuse(w, err)
	}
}

func (h oldAutoscalers) serve(w http.ResponseWriter, r *http.Request, workspace string) error {
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return err
	}
	if stored, err := (discovery.Workspace{Read: c.read}).ResourcesInKCP(r.Context(), autoscalingv1.SchemeGroupVersion); err != nil {
		return err
	} else if len(stored) > 0 {
		h.next.ServeHTTP(w, r)
		return nil
	}
	if r.Header.Get("Upgrade") != "" {
		return apierrors.NewBadRequest("autoscaling/v1 cannot be watched over a WebSocket: use plain HTTP, or autoscaling/v2")
	}
	if r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodDelete {
		if _, err := readBody(w, r); err != nil {
			return err
		}
	}
	r = inV2(r)
	answer := autoscaler.NewAnswer(w, isList(r) || r.Method == http.MethodDelete && addressOf(r).name == "")
	defer func() {
		if answer.Close() != nil {
			panic(http.ErrAbortHandler) // So the caller does not take a part for the whole.
		}
	}()
	switch patch := patchTypeOf(r); {
	case r.Method == http.MethodPost || r.Method == http.MethodPut || patch == types.ApplyYAMLPatchType:
		return h.write(answer, r)
	case r.Method == http.MethodPatch:
		return h.patch(answer, r)
	}
	h.next.ServeHTTP(answer, r)
	return nil
}

// inV2 returns the same request at the address of v2, asking for an answer that the gateway can read.
func inV2(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = strings.Replace(r.URL.Path, "/apis/"+autoscaler.V1+"/", "/apis/"+autoscaler.V2+"/", 1), ""
	r.Header.Del("Accept-Encoding")
	if !strings.Contains(r.Header.Get("Accept"), "as=") {
		r.Header.Set("Accept", runtime.ContentTypeJSON)
	}
	return r
}

// write passes on a creation, an update or an apply.
func (h oldAutoscalers) write(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	object := decodeLoosely(asJSON(body))
	if object == nil {
		return apierrors.NewBadRequest("the body is no object in JSON, YAML or protobuf")
	} else if version := object.GetAPIVersion(); version != "" && version != autoscaler.V1 {
		return apierrors.NewBadRequest(fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", version, autoscaler.V1))
	}
	contentType := runtime.ContentTypeJSON
	if r.Method == http.MethodPatch {
		contentType = string(types.ApplyYAMLPatchType)
		if stored, err := h.stored(r); err == nil {
			autoscaler.KeepOtherMetrics(object.Object, stored.Object)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if body, err = encodeInV2(object); err == nil {
		h.next.ServeHTTP(w, withBody(r, contentType, body))
	}
	return err
}

// stored reads the object of a request in v2, and returns it in v1.
func (h oldAutoscalers) stored(r *http.Request) (*unstructured.Unstructured, error) {
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		return nil, err
	}
	a, object := addressOf(r), &unstructured.Unstructured{}
	if a.object == "" {
		return nil, apierrors.NewMethodNotSupported(autoscalingv1.SchemeGroupVersion.WithResource("horizontalpodautoscalers").GroupResource(), "patch")
	}
	if err := c.read(r.Context(), a.object, object); err != nil {
		return nil, err
	}
	return object, autoscaler.ToV1(object.Object)
}

// encodeInV2 changes the object.
func encodeInV2(object *unstructured.Unstructured) ([]byte, error) {
	if err := autoscaler.ToV2(object.Object); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return json.Marshal(object.Object)
}

// patch applies a patch to the object in v1, and sends kcp what that changes in v2. So a field that the patch does not touch
// stays exactly as it is. If someone else wrote meanwhile, it starts over, unless the patch names a version.
func (h oldAutoscalers) patch(w http.ResponseWriter, r *http.Request) error {
	patch, err := readBody(w, r)
	if err != nil {
		return err
	}
	conditional := false
	return retry.OnError(conflictRetries, func(err error) bool { return apierrors.IsConflict(err) && !conditional }, func() error {
		stored, err := h.stored(r)
		if err != nil {
			return err
		}
		patched, err := patchedAutoscaler(stored, patchTypeOf(r), patch)
		if err != nil {
			return apierrors.NewBadRequest("the patch cannot be applied: " + err.Error())
		}
		if conditional = patched.GetResourceVersion() != "" && patched.GetResourceVersion() != stored.GetResourceVersion(); !conditional {
			patched.SetResourceVersion(stored.GetResourceVersion())
		}
		stored.SetResourceVersion("") // The difference then has the version.
		difference, err := differenceInV2(stored, patched)
		if err != nil {
			return err
		}
		return h.kcp.attempt(w, withBody(r, string(types.MergePatchType), difference))
	})
}

func patchedAutoscaler(stored *unstructured.Unstructured, patchType types.PatchType, patch []byte) (*unstructured.Unstructured, error) {
	text, err := stored.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if text, err = applyPatch(patchType, text, patch, &autoscalingv1.HorizontalPodAutoscaler{}); err != nil {
		return nil, err
	}
	patched := &unstructured.Unstructured{}
	return patched, patched.UnmarshalJSON(text)
}

func differenceInV2(before, after *unstructured.Unstructured) ([]byte, error) {
	from, err := encodeInV2(before)
	if err != nil {
		return nil, err
	}
	to, err := encodeInV2(after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

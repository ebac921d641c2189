package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// scales makes the scale of a CRD that of the built-in kind which it serves. kcp authorizes and carries out each request.
type scales struct{ kcp *upstream }

func (scales) takes(r *http.Request, a address) bool {
	return a.subresource == "scale" && a.isPublished() && !strings.Contains(r.Header.Get("Accept"), "as=Table")
}

func (h scales) serve(w http.ResponseWriter, r *http.Request, a address) error {
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		return err
	}
	r.Header.Set("Accept", runtime.ContentTypeJSON)
	if patchTypeOf(r) == types.StrategicMergePatchType {
		r.Header.Set("Content-Type", string(types.MergePatchType)) // They are the same for a kind with no lists.
	} else if r.Method == http.MethodPut {
		if r, err = putAsJSON(w, r, a); err != nil {
			return err
		}
	}
	amend(h.kcp.proxy(), func(body []byte) (any, error) {
		var scale autoscalingv1.Scale
		err := json.Unmarshal(body, &scale)
		scale.Status.Selector = selectorOf(r.Context(), c, a)
		return scale, err
	}).ServeHTTP(w, r)
	return nil
}

func putAsJSON(w http.ResponseWriter, r *http.Request, a address) (*http.Request, error) {
	scale, err := readObject(w, r, &autoscalingv1.Scale{})
	if err != nil {
		return nil, err
	}
	scale.APIVersion, scale.Kind, scale.Name = autoscalingv1.SchemeGroupVersion.String(), "Scale", cmp.Or(scale.Name, a.name)
	body, err := json.Marshal(scale)
	return withBody(r, runtime.ContentTypeJSON, body), err
}

// selectorOf returns an object's selector as text, or nothing if the caller may not read the object.
func selectorOf(ctx context.Context, c *caller, a address) string {
	if a.resource == "replicationcontrollers" {
		return readSelector[labels.Set](ctx, c, a).String()
	}
	if selector, err := metav1.LabelSelectorAsSelector(new(readSelector[metav1.LabelSelector](ctx, c, a))); err == nil {
		return selector.String()
	}
	return ""
}

func readSelector[Selector any](ctx context.Context, c *caller, a address) Selector {
	var o struct {
		Spec struct {
			Selector Selector `json:"selector"`
		} `json:"spec"`
	}
	_ = c.read(ctx, a.object, &o)
	return o.Spec.Selector
}

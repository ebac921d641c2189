package gateway

import (
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/defaults"
)

// applies gives the lists in a server-side apply their defaults, before kcp looks for conflicts. See defaults.CompleteApplied.
type applies struct {
	next http.Handler
	kcp  *upstream
}

func (h applies) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := addressOf(r)
	if patchTypeOf(r) != types.ApplyYAMLPatchType || a.subresource != "" || !a.isPublished() || r.URL.Query().Get("fieldManager") == api.FieldManager {
		h.next.ServeHTTP(w, r)
	} else if body, err := readBody(w, r); err != nil {
		tunnel.Refuse(w, err)
	} else {
		h.next.ServeHTTP(w, withBody(r, string(types.ApplyYAMLPatchType), h.complete(r, a, body)))
	}
}

// complete returns the body as it is if it cannot be read, which is for kcp to explain.
func (h applies) complete(r *http.Request, a address, body []byte) []byte {
	var applied, old *unstructured.Unstructured
	if yaml.UnmarshalStrict(body, &applied) != nil || applied == nil || !defaults.Covers(applied.GroupVersionKind()) {
		return body
	}
	if c, err := h.kcp.callerOf(r, ""); err == nil {
		_ = c.read(r.Context(), a.object, &old) // The object may be new, or the caller may not read it.
	}
	completed, err := defaults.CompleteApplied(applied, old).MarshalJSON()
	if err != nil {
		return body
	}
	return completed
}

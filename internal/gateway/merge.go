package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
)

// maxPatch is what an API server takes.
const maxPatch = 3 << 20

// kcp merges the kinds that it serves by itself.
var servedByKCP = map[string]bool{"configmaps": true, "secrets": true, "serviceaccounts": true, "events": true, "resourcequotas": true}

var builtin = catalog.Builtin()

// patchMerger merges the strategic merge patches whose lists kcp would not.
type patchMerger struct {
	next http.Handler
	kcp  *upstream
	// always merges also where kcp could.
	always bool
	// known is good for a minute, since kcp may be upgraded under a running gateway.
	known atomic.Pointer[finding]
}

type finding struct {
	merges bool
	at     time.Time
}

func (h *patchMerger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a := addressOf(r); !isMergeable(r, a) || !h.always && h.kcpMerges(r, a) {
		h.next.ServeHTTP(w, r)
	} else if err := h.merge(w, r, a); err != nil {
		tunnel.Refuse(w, err)
	}
}

// isMergeable reports whether the request is a strategic merge patch of a built-in kind that a CRD serves.
func isMergeable(r *http.Request, a address) bool {
	if r.Method != http.MethodPatch || !strings.HasPrefix(r.Header.Get("Content-Type"), string(types.StrategicMergePatchType)) {
		return false
	}
	found, err := builtin.Resolve(a.resource)
	return err == nil && found.Resource == a.resource && found.Group == a.group && !servedByKCP[a.resource] &&
		(a.subresource == "" || a.subresource == "status")
}

func (h *patchMerger) kcpMerges(r *http.Request, a address) bool {
	if known := h.known.Load(); known != nil && time.Since(known.at) < time.Minute {
		return known.merges
	}
	c, err := h.kcp.callerOf(r, a.workspace)
	if err != nil {
		return true // kcp will refuse it.
	}
	merges, err := publish.MergesLists(r.Context(), c.config, c.http)
	if err == nil {
		h.known.Store(&finding{merges, time.Now()})
	}
	return merges
}

// merge applies the patch to the object as it is, and sends kcp the outcome as a JSON merge patch that holds
// only for that version. If someone else wrote meanwhile, it starts over, as an API server does.
func (h *patchMerger) merge(w http.ResponseWriter, r *http.Request, a address) error {
	patch, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPatch))
	if errors.As(err, new(*http.MaxBytesError)) {
		return apierrors.NewRequestEntityTooLargeError("a patch may have 3 MiB at most")
	} else if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		return err
	}
	var conditional metav1.PartialObjectMetadata
	_ = json.Unmarshal(patch, &conditional) // Merging says what is wrong with it.
	attempts := wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.3, Jitter: 1}
	if conditional.ResourceVersion != "" {
		attempts.Steps = 1
	}
	return retry.RetryOnConflict(attempts, func() error {
		var current json.RawMessage
		if err := c.ask(r.Context(), c.client.Get().AbsPath(a.object), &current); err != nil {
			return err
		}
		outcome, err := mergePatch(current, patch)
		if err != nil {
			return apierrors.NewBadRequest("the patch cannot be merged: " + err.Error())
		}
		return h.forward(w, r, outcome)
	})
}

// forward sends the request with another patch. It answers the caller, unless it returns an error.
func (h *patchMerger) forward(w http.ResponseWriter, r *http.Request, patch []byte) (failure error) {
	r = r.Clone(r.Context())
	r.Header.Set("Content-Type", string(types.MergePatchType))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(patch)), int64(len(patch))
	proxy := h.kcp.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusConflict {
			return apierrors.NewConflict(schema.GroupResource{Resource: "object"}, r.URL.Path, errors.New("it has been modified; apply your changes to the latest version"))
		}
		return nil
	}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) {
		if failure = err; !apierrors.IsConflict(err) {
			failure = h.kcp.explain(err)
		}
	}
	proxy.ServeHTTP(w, r)
	return failure
}

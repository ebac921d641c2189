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

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
)

// maxPatch is what an API server takes.
const maxPatch = 3 << 20

// kcp merges the kinds that it serves by itself.
var servedByKCP = map[string]bool{"configmaps": true, "secrets": true, "serviceaccounts": true, "events": true, "resourcequotas": true}

var builtin = catalog.Builtin()

// merging remembers for a minute whether kcp merges lists. It may be upgraded under a running gateway.
type merging struct{ atomic.Pointer[finding] }

type finding struct {
	merges bool
	at     time.Time
}

// mustMerge reports whether a strategic merge patch is of a built-in kind whose lists kcp would not merge.
func (g *gateway) mustMerge(r *http.Request, a address) bool {
	found, err := builtin.Resolve(a.resource)
	if err != nil || found.Resource != a.resource || found.Group != a.group || servedByKCP[a.resource] || a.subresource != "" && a.subresource != "status" {
		return false
	}
	if known := g.merging.Load(); known != nil && time.Since(known.at) < time.Minute {
		return !known.merges
	}
	c, err := g.callerOf(r, a.workspace)
	if err != nil {
		return false // kcp will refuse it.
	}
	merges, err := publish.MergesLists(r.Context(), c.config, c.http)
	if err == nil {
		g.merging.Store(&finding{merges, time.Now()})
	}
	return !merges
}

// merge applies the patch to the object as it is, and sends kcp the outcome as a JSON merge patch that holds
// only for that version. If someone else wrote meanwhile, it starts over, as an API server does.
func (g *gateway) merge(w http.ResponseWriter, r *http.Request) error {
	patch, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPatch))
	if errors.As(err, new(*http.MaxBytesError)) {
		return apierrors.NewRequestEntityTooLargeError("a patch may have 3 MiB at most")
	} else if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	c, err := g.callerOf(r, "")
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
		if err := c.ask(r.Context(), c.client.Get().AbsPath(strings.TrimSuffix(r.URL.Path, "/status")), &current); err != nil {
			return err
		}
		outcome, err := mergePatch(current, patch)
		if err != nil {
			return apierrors.NewBadRequest("the patch cannot be merged: " + err.Error())
		}
		return g.forward(w, r, outcome)
	})
}

func mergePatch(current, patch []byte) ([]byte, error) {
	var meta metav1.PartialObjectMetadata
	if err := json.Unmarshal(current, &meta); err != nil {
		return nil, err
	}
	typed, err := scheme.Scheme.New(meta.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return nil, errors.New(meta.GroupVersionKind().String() + " is not one of Kubernetes' kinds")
	}
	merged, err := strategicpatch.StrategicMergePatch(current, patch, typed)
	if err != nil {
		return nil, err
	}
	// Against an object with no version, the difference names the version: the patch's own, or the one read.
	unversioned, err := jsonpatch.MergePatch(current, []byte(`{"metadata": {"resourceVersion": null}}`))
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(unversioned, merged)
}

// forward sends the request with another patch. It answers the caller, unless it returns an error.
func (g *gateway) forward(w http.ResponseWriter, r *http.Request, patch []byte) (failure error) {
	r = r.Clone(r.Context())
	r.Header.Set("Content-Type", string(types.MergePatchType))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(patch)), int64(len(patch))
	proxy := *g.proxy
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusConflict {
			return apierrors.NewConflict(schema.GroupResource{Resource: "object"}, r.URL.Path, errors.New("it has been modified; apply your changes to the latest version"))
		}
		return nil
	}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) {
		if failure = err; !apierrors.IsConflict(err) {
			failure = g.explain(err)
		}
	}
	proxy.ServeHTTP(w, r)
	return failure
}

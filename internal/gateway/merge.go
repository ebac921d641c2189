package gateway

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/publish"
)

// patchMerger merges the strategic merge patches whose lists kcp would not.
type patchMerger struct {
	kcp *upstream
	// always merges also where kcp could.
	always bool
	// known is good for a minute, since kcp may be upgraded under a running gateway.
	known atomic.Pointer[finding]
}

type finding struct {
	merges bool
	at     time.Time
}

func (h *patchMerger) takes(r *http.Request, a address) bool {
	return patchTypeOf(r) == types.StrategicMergePatchType && (a.subresource == "" || a.subresource == "status") && a.isPublished() &&
		(h.always || !h.kcpMerges(r, a))
}

func (h *patchMerger) kcpMerges(r *http.Request, a address) bool {
	if known := h.known.Load(); known != nil && time.Since(known.at) < time.Minute {
		return known.merges
	}
	c, err := h.kcp.callerOf(r, a.workspace)
	if err != nil {
		return true // kcp will refuse it.
	}
	if c.workspace == "" {
		if member, err := c.asMember(r.Context()); err == nil {
			c = member
		}
	}
	merges, err := publish.MergesLists(r.Context(), c.config, c.http)
	// The finding holds for all workspaces, so it must be kcp's own.
	if err == nil && c.workspace != "" {
		h.known.Store(&finding{merges, time.Now()})
	}
	return merges
}

// serve applies the patch to the object as it is, and sends kcp the outcome as a JSON merge patch that holds
// only for that version. If someone else wrote meanwhile, it starts over, as an API server does.
func (h *patchMerger) serve(w http.ResponseWriter, r *http.Request, a address) error {
	patch, err := readBody(w, r)
	if err != nil {
		return err
	}
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		return err
	}
	var conditional metav1.PartialObjectMetadata
	_ = json.Unmarshal(patch, &conditional) // Merging says what is wrong with it.
	attempts := conflictRetries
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
		return h.kcp.attempt(w, withBody(r, string(types.MergePatchType), outcome))
	})
}

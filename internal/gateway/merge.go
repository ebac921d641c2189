package gateway

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/publish/guard"
)

// patchMerger merges strategic merge patches in kcp's place. See package guard.
type patchMerger struct{ kcp *upstream }

func (h patchMerger) takes(r *http.Request, a address) bool {
	return patchTypeOf(r) == types.StrategicMergePatchType && (a.subresource == "" || a.subresource == "status") && a.isPublished()
}

// serve applies the patch to the object as it is, and sends kcp the outcome as a JSON merge patch that holds
// only for that version. If someone else wrote meanwhile, it starts over, as an API server does.
func (h patchMerger) serve(w http.ResponseWriter, r *http.Request, a address) error {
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
		if err := c.read(r.Context(), a.object, &current); err != nil {
			return err
		}
		outcome, err := guard.MergePatch(current, patch)
		if err != nil {
			return apierrors.NewBadRequest("the patch cannot be merged: " + err.Error())
		}
		return h.kcp.attempt(w, withBody(r, string(types.MergePatchType), outcome))
	})
}

package workspace

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// Refusal passes on the cluster's own words, except on a Secret, whose values they could quote.
func Refusal(u *unstructured.Unstructured, err error) error {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || connect.Transient(err) || apierrors.IsConflict(err) {
		return err
	}
	words := status.Status().Message
	if u.GetKind() == "Secret" {
		words = withoutWords(status.Status())
	}
	return queue.Problemf(api.ReasonRefused, "the cluster refused it: %s", words)
}

// withoutWords describes a refusal by its code and fields alone.
func withoutWords(status metav1.Status) string {
	text := fmt.Sprintf("%d %s", status.Code, status.Reason)
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			text += fmt.Sprintf(", %s at %s", cause.Type, cause.Field)
		}
	}
	if strings.Contains(status.Message, "is forbidden: exceeded quota") {
		text += ", exceeded quota"
	}
	return text + " (the rest is withheld, since it could quote the Secret: see the cluster's audit log)"
}

// Verdict returns a refusal for a caller who waits for it, in upstream's names. It keeps the cluster's code and causes, from
// which clients tell an invalid object from a forbidden one.
func Verdict(refusal error, upstream *strings.Replacer) *metav1.Status {
	status := metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: refusal.Error()}
	if answer := apierrors.APIStatus(nil); errors.As(refusal, &answer) && answer.Status().Code < http.StatusInternalServerError {
		status = answer.Status()
	}
	status.Message = upstream.Replace(status.Message)
	if status.Details != nil {
		for i, cause := range status.Details.Causes {
			status.Details.Causes[i].Message = upstream.Replace(cause.Message)
		}
	}
	return &status
}

// Write is one to upstream that has yet to be judged.
type Write struct {
	Resource string
	// Before is nil for a new object.
	Before, After *unstructured.Unstructured
	// Strict says that the client wants an unknown field refused.
	Strict bool
}

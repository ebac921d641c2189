package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// reviewer is one of the agent's own admission hooks.
type reviewer func(context.Context, *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse

func (answer reviewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, tunnel.MaxReview)).Decode(&review); err != nil || review.Request == nil {
		tunnel.RefuseCall(w, "the body is no AdmissionReview")
		return
	}
	response := answer(r.Context(), review.Request)
	response.UID = review.Request.UID
	tunnel.Answer(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// own returns the configuration of that name if this target has written it, and else nil.
func (s *shared) own(configurations apply.Client, name string) (have *webhook.Configuration, err error) {
	o := configurations.Get("", name)
	if writer, _ := o.Mark(api.LabelTwin); writer == s.target.Name {
		err = o.Into(&have)
	}
	return have, err
}

// sharedConfiguration returns one that any agent may have written, and that agent's target. It returns nil for a user's.
func sharedConfiguration(configurations apply.Client, name string) (have *webhook.Configuration, writer string, err error) {
	o := configurations.Get("", name)
	writer, written := o.Mark(api.LabelTwin)
	if written {
		err = o.Into(&have)
	}
	return have, writer, err
}

// keepShared is keep for such a configuration, which another agent may have made just now.
func keepShared(ctx context.Context, configurations apply.Client, have, want *webhook.Configuration) error {
	err := keep(ctx, configurations, have, want)
	if problem, is := errors.AsType[*queue.Problem](err); is && problem.Reason == api.ReasonNameTaken && configurations.Get("", want.Name) == nil {
		return queue.ErrStale
	}
	return err
}

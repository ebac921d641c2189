package gateway

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// judgingCalls takes the calls of the hook by which clusters judge a write, and passes each on to a few agents of the object's workspace.
type judgingCalls struct {
	next    http.Handler
	tunnels *tunnels
	asked   prometheus.Counter
}

func (h judgingCalls) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hook, ok := webhook.ParseJudgingPath(r.URL.EscapedPath())
	if !ok || r.Method != http.MethodPost {
		h.next.ServeHTTP(w, r)
		return
	}
	var review admissionv1.AdmissionReview
	if tunnel.Question(w, r, &review) != nil || review.Request == nil {
		tunnel.RefuseCall(w, "the body is no AdmissionReview")
		return
	}
	// One cluster's silence must leave time to pass on another's refusal.
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.TimeoutOf(r)*9/10)
	defer cancel()
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(review.Request.OldObject.Raw, &object) // A creation has none.
	_ = json.Unmarshal(review.Request.Object.Raw, &object)    // Nor has a deletion.
	agents := h.tunnels.routes(webhook.WorkspaceOf(review.Request))
	answers := aboutWrite(agents, likelyClusters(&object), func(ctx context.Context, agent route) (*admissionv1.AdmissionResponse, tunnel.Referral, error) {
		h.asked.Inc()
		verdict, err := agent.tunnel.Judge(ctx, hook.Key(), review)
		return verdict.Response, verdict.Referral, err
	}).run(ctx)
	verdict := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	for _, answer := range answers {
		if answer == nil {
			continue
		}
		if verdict.Warnings = append(verdict.Warnings, answer.Warnings...); verdict.Allowed {
			verdict.Allowed, verdict.Result = answer.Allowed, answer.Result
		}
	}
	tunnel.Answer(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: verdict})
}

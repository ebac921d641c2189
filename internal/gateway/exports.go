package gateway

import (
	"context"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// exportCalls takes the calls of an APIExport's hook. Each agent of the object's workspace that is connected has its say.
type exportCalls struct {
	next    http.Handler
	tunnels *tunnels
}

func (h exportCalls) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hook, ok := webhook.ParseExportPath(r.URL.EscapedPath())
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
	agents := h.tunnels.of(webhook.WorkspaceOf(review.Request))
	answers := make([]*admissionv1.AdmissionResponse, len(agents))
	var asking sync.WaitGroup
	for i, agent := range agents {
		asking.Go(func() { answers[i] = agent.Judge(ctx, hook.Key(), review) })
	}
	asking.Wait()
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

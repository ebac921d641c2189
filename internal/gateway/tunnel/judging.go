package tunnel

import (
	"context"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
)

// JudgingPattern is where an agent judges a write, given the key of the hook that kcp has called. Released agents know this path.
const JudgingPattern = "POST /export-admission/{key}"

// Verdict is its answer.
type Verdict struct {
	admissionv1.AdmissionReview
	Referral
}

// Judge asks the agent there.
func (t *Tunnel) Judge(ctx context.Context, key string, review admissionv1.AdmissionReview) (verdict Verdict, _ error) {
	if !t.Calls.Await(ctx) {
		return verdict, ctx.Err()
	}
	defer t.Calls.Give()
	err := t.Ask(ctx, http.MethodPost, agentURL("/export-admission/"+key, ""), review, &verdict)
	return verdict, err
}

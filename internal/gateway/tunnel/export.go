package tunnel

import (
	"context"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
)

// ExportPattern is where an agent judges a write to a kind from an APIExport, given the key of that export's hook.
const ExportPattern = "POST /export-admission/{key}"

// Judge asks the agent there. It returns nil if that does not answer, as one of an earlier release does not.
func (t *Tunnel) Judge(ctx context.Context, key string, review admissionv1.AdmissionReview) *admissionv1.AdmissionResponse {
	if !t.Calls.Await(ctx) {
		return nil
	}
	defer t.Calls.Give()
	var answer admissionv1.AdmissionReview
	if t.Ask(ctx, http.MethodPost, agentURL("/export-admission/"+key, ""), review, &answer) != nil {
		return nil
	}
	return answer.Response
}

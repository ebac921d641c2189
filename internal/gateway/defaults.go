package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/defaults"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

const (
	// limitsPatience leaves time to set the other defaults when agents hang.
	limitsPatience = time.Second
	// limitsPause is how long one agent has to itself before the next is asked too. Any of them can answer.
	limitsPause = 50 * time.Millisecond
)

// defaultsCalls answers kcp's calls of the hook that sets Kubernetes' defaults. The gateway does so itself, so that an object has its
// defaults even while no agent is connected.
type defaultsCalls struct {
	next    http.Handler
	tunnels *tunnels
}

func (h defaultsCalls) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	agent, ok := webhook.ParseDefaultsPath(r.URL.EscapedPath())
	if !ok || r.Method != http.MethodPost {
		h.next.ServeHTTP(w, r)
		return
	}
	var review admissionv1.AdmissionReview
	var write defaults.Write
	if tunnel.Question(w, r, &review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &write.Object) != nil || write.Object == nil {
		tunnel.RefuseCall(w, "the body is no AdmissionReview of an object")
		return
	}
	request := review.Request
	_ = json.Unmarshal(request.OldObject.Raw, &write.Old) // A creation has none.
	if request.Operation == admissionv1.Create && request.Resource.Resource == "pods" {
		write.LimitRanges = h.limitRanges(r.Context(), agent, request)
	}
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true, Patch: defaults.Patch(write)}
	if response.Patch != nil {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	tunnel.Answer(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// limitRanges returns none if the agents are away. The cluster then applies them to the Pod's copy.
func (h defaultsCalls) limitRanges(ctx context.Context, agent webhook.Address, request *admissionv1.AdmissionRequest) []corev1.LimitRange {
	// A workspace that has an APIExport is asked about the objects of all that bind it.
	workspace := webhook.WorkspaceOf(request)
	if workspace.String() != agent.Workspace {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limitsPatience)
	defer cancel()
	answers := consultation[[]corev1.LimitRange]{
		agents: preferring(h.tunnels.routes(workspace), []string{agent.Target}), first: 1, pause: limitsPause,
		ask: func(ctx context.Context, to route) ([]corev1.LimitRange, tunnel.Referral, error) {
			ranges, err := to.tunnel.LimitRanges(ctx, agent.Tail, request.Namespace)
			return ranges, tunnel.ReferTo(), err
		},
	}.run(ctx)
	return slices.Concat(answers...)
}

package webhook

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// The keys are read anew after keysLast, or for one that is unknown after keysRest.
const (
	keysLast = time.Minute
	keysRest = 2 * time.Second
)

// Judging answers at tunnel.JudgingPattern, for the key of the workspace's own hook or of one of its APIBindings.
type Judging struct {
	judge          judge
	configurations apply.Client
	server         *connect.Server

	mu sync.Mutex
	// keys are those of the APIBindings.
	keys []string
	read time.Time
}

func newJudging(views *workspace.Views, s *shared, copies Copies) *Judging {
	return &Judging{judge: newJudge(views, copies), configurations: s.Configurations[webhook.Validating], server: views.Upstream.Server}
}

func (h *Judging) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var verdict tunnel.Verdict
	switch key := r.PathValue("key"); {
	case !h.isOwn(key) && !h.isBound(r.Context(), key):
		tunnel.RefuseCall(w, "this agent does not judge for that hook")
	case json.NewDecoder(http.MaxBytesReader(w, r.Body, tunnel.MaxReview)).Decode(&verdict.AdmissionReview) != nil || verdict.Request == nil:
		tunnel.RefuseCall(w, "the body is no AdmissionReview")
	default:
		response, concerned := h.judge.review(r.Context(), verdict.Request)
		response.UID = verdict.Request.UID
		verdict.Request, verdict.Response, verdict.Referral = nil, response, tunnel.ReferTo(concerned...)
		tunnel.Answer(w, http.StatusOK, verdict)
	}
}

func (h *Judging) isOwn(key string) bool {
	stored, _, _ := sharedConfiguration(h.configurations, webhook.AdmissionName) // Without one, there is no secret.
	hook := webhook.JudgingHookOf(stored)
	return hook.Secret != "" && hmac.Equal([]byte(key), []byte(hook.Key()))
}

func (h *Judging) isBound(ctx context.Context, key string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if age := time.Since(h.read); age > keysLast || age > keysRest && !slices.Contains(h.keys, key) {
		if bindings, err := apibinding.List(ctx, h.server.REST); err == nil {
			h.keys = nil
			for _, b := range bindings {
				h.keys = append(h.keys, b.Metadata.Annotations[api.AnnotationExportKey])
			}
		}
		h.read = time.Now()
	}
	return slices.Contains(h.keys, key)
}

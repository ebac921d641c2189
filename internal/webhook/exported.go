package webhook

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// The keys are read anew after keysLast, or for one that is unknown after keysRest.
const (
	keysLast = time.Minute
	keysRest = 2 * time.Second
)

// Exported answers at tunnel.ExportPattern, if one of the workspace's APIBindings has the key.
type Exported struct {
	judge   reviewer
	server  *connect.Server
	enabled bool

	mu   sync.Mutex
	keys []string
	read time.Time
}

// NewExported returns one that judges as the agent's own hook does.
func NewExported(views *workspace.Views, copies Copies) *Exported {
	return &Exported{judge: newJudge(views, copies).review, server: views.Upstream.Server, enabled: views.Options.ClusterAdmission}
}

func (h *Exported) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.enabled && h.knows(r.Context(), r.PathValue("key")) {
		h.judge.ServeHTTP(w, r)
	} else {
		tunnel.RefuseCall(w, "this agent does not judge for that export")
	}
}

func (h *Exported) knows(ctx context.Context, key string) bool {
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

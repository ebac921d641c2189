package webhook

import (
	"context"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Written answers at tunnel.WrittenPattern.
type Written struct{ Twins *Twins }

func (h Written) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.TwinPatience)
	defer cancel()
	written := tunnel.WrittenOf(r)
	ref := workspace.Ref{Resource: admissionv1.Resource(written.Resource).String(), Name: written.Name}
	await(ctx, func() bool {
		cached := h.Twins.cacheOf(ref).Get("", ref.Name)
		if cached == nil {
			return false
		}
		order, _ := resourceversion.CompareResourceVersion(cached.ResourceVersion, written.Version) // A malformed one has no order.
		return order >= 0
	})
	asked := time.Now()
	h.Twins.Add(ref)
	await(ctx, func() bool { return !queue.Quiet(h.Twins.Outcome(ref, asked)) })
}

func await(ctx context.Context, done func() bool) {
	_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) { return done(), nil })
}

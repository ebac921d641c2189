package webhook

import (
	"context"
	"crypto/hmac"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Defaults keeps the hook by which the gateway sets Kubernetes' defaults. A workspace needs only one, so the agent that wrote
// it keeps it for as long as that agent lives. Its queue has one key.
type Defaults struct {
	*queue.Queue[struct{}, struct{}]
	*shared

	fleet Fleet
}

func newDefaults(reporter *report.Reporter, fleet Fleet, s *shared) *Defaults {
	c := &Defaults{shared: s, fleet: fleet}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Trigger queues the key.
func (c *Defaults) Trigger() { c.Add(struct{}{}) }

// Reconcile leaves the hook as it is while the gateway has not been heard from.
func (c *Defaults) Reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	configurations, callback := c.Configurations[webhook.Mutating], c.callback()
	if err := configurations.Listed(""); err != nil {
		return err
	}
	have, writer, err := sharedConfiguration(configurations, webhook.DefaultsName)
	if err != nil {
		return err
	}
	var want *webhook.Configuration
	removing := c.target.Spec().Removing
	if callback.URL != "" && !removing {
		want = webhook.Defaults(&c.target.Get().SyncTarget, callback.Gateway, c.addresses.OfDefaults())
	}
	if have != nil && writer != c.target.Name {
		if err := c.fleet.Known(); want == nil || err != nil || c.fleet.Alive(writer) {
			return nil //nolint:nilerr // The key is queued again when the other clusters are known.
		}
	} else if !callback.Known && !removing {
		return nil
	}
	return explain(c.target.Name, keepShared(ctx, configurations, have, want))
}

// Limits answers at tunnel.LimitsPattern.
type Limits struct {
	configurations apply.Client
	resources      *workspace.Resources
}

func (h Limits) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, _, _ := sharedConfiguration(h.configurations, webhook.DefaultsName) // Without one, there is no key.
	if key := webhook.DefaultsKey(stored); key == "" || !hmac.Equal([]byte(r.URL.Query().Get("key")), []byte(key)) {
		tunnel.RefuseCall(w, "the workspace's hook has no such address")
		return
	}
	var ranges []corev1.LimitRange
	if resource := h.resources.Get("limitranges"); resource != nil {
		for _, cached := range resource.Upstream.In(r.PathValue("namespace")) {
			if whole, err := resource.Upstream.Load(r.Context(), cached); err == nil {
				if limits, err := decode.Content[corev1.LimitRange](whole.Content.Object); err == nil {
					ranges = append(ranges, *limits)
				}
			}
		}
	}
	tunnel.Answer(w, http.StatusOK, ranges)
}

package webhook

import (
	"context"
	"encoding/json"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// Redirector keeps the agent's own hook on CRDs, for as long as one converts through a Service of this cluster. Its
// queue has one key.
type Redirector struct {
	*queue.Queue[struct{}, struct{}]
	*shared
}

func newRedirector(reporter *report.Reporter, s *shared) *Redirector {
	c := &Redirector{shared: s}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Trigger queues the key.
func (c *Redirector) Trigger() { c.Add(struct{}{}) }

// Reconcile also goes by the marks on CRDs, since there are no routes right after a start.
func (c *Redirector) Reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	configurations := c.Configurations[webhook.Mutating]
	if err := queue.Worst(configurations.Listed(""), c.CRDs.Listed("")); err != nil {
		return err
	}
	have, err := c.own(configurations, webhook.RedirectorName(c.target.Name))
	if err != nil {
		return err
	}
	var want *webhook.Configuration
	switch needed, callback := c.Routes.converts() || c.redirected() > 0, c.callback(); {
	case needed && !callback.Known:
		return nil
	case needed && callback.URL != "":
		want = webhook.Redirector(&c.target.Get().SyncTarget, callback.Gateway, c.addresses.OfRedirector())
	}
	return explain(c.target.Name, keep(ctx, configurations, have, want))
}

// redirection answers kcp's calls of that hook. It allows every write.
type redirection struct {
	*shared
	services *services
}

func (h redirection) review(_ context.Context, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{Allowed: true}
	if patch := h.patch(request.Object.Raw); patch != nil {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.Patch, _ = json.Marshal(patch) // It has plain values only.
	}
	return response
}

func (h redirection) patch(object []byte) []webhook.Operation {
	crd, callback := &webhook.CRD{}, h.callback()
	if json.Unmarshal(object, crd) != nil {
		return nil
	}
	if meant := crd.Meant(); meant != nil && callback.URL != "" {
		here, err := h.services.here(meant.Route().Service)
		if here || err != nil && crd.RedirectedBy() == h.target.Name {
			return crd.Redirect(callback.Gateway, h.conversionAddress(crd))
		}
	}
	return crd.Restore(h.target.Name)
}

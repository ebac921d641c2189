package webhook

import (
	"context"
	"encoding/json"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Admission keeps the agent's own hook on the kinds that it syncs or mirrors. Its queue has one key.
type Admission struct {
	*queue.Queue[struct{}, struct{}]
	*shared

	agents  agents
	wanted  func() resources.Set
	enabled bool
}

func newAdmission(views *workspace.Views, reporter *report.Reporter, s *shared) *Admission {
	c := &Admission{shared: s, agents: agents{accounts: views.Upstream.Accounts}, wanted: views.Resources.Wanted, enabled: views.Options.ClusterAdmission}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Trigger queues the key.
func (c *Admission) Trigger() { c.Add(struct{}{}) }

// Reconcile leaves the hook as it is while the gateway has not been heard from.
func (c *Admission) Reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	configurations := c.Configurations[webhook.Validating]
	if err := configurations.Listed(""); err != nil {
		return err
	}
	have, err := c.own(configurations, webhook.AdmissionName(c.target.Name))
	if err != nil {
		return err
	}
	var want *webhook.Configuration
	switch needed, callback := c.enabled && !c.target.Spec().Removing, c.callback(); {
	case needed && !callback.Known:
		return nil
	case needed && callback.URL != "":
		agents, err := c.agents.get(ctx)
		if err != nil {
			return err
		}
		want = webhook.Admission(&c.target.Get().SyncTarget, callback.Gateway, c.addresses.OfAdmission(), agents, c.covered())
	}
	return keep(ctx, configurations, have, want)
}

// covered leaves out ConfigMaps and Secrets, which kcp checks as a cluster does.
func (c *Admission) covered() (covered []schema.GroupResource) {
	for _, r := range c.wanted().All {
		if r.Err == nil && (r.Synced || r.Mirrored) && r.Name != kinds.ConfigMaps && r.Name != kinds.Secrets {
			covered = append(covered, r.GroupResource())
		}
	}
	return covered
}

// judge answers kcp's calls of that hook.
type judge struct {
	copies    Copies
	mapper    origin.Mapper
	workspace string
	resources *workspace.Resources
}

func newJudge(views *workspace.Views, copies Copies) judge {
	return judge{copies, views.Translator.Mapper, views.Translator.Policy.Workspace, views.Resources}
}

func (j judge) review(ctx context.Context, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	if request.Operation == admissionv1.Delete {
		j.noteGrace(request)
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
	var before, after *unstructured.Unstructured
	// A workspace that has an APIExport is asked about the objects of all that bind it.
	if json.Unmarshal(request.Object.Raw, &after) != nil || after == nil || webhook.WorkspaceOf(request).String() != j.workspace {
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
	_ = json.Unmarshal(request.OldObject.Raw, &before) // A creation has none.
	resource := schema.GroupResource{Group: request.Resource.Group, Resource: request.Resource.Resource}
	var options metav1.UpdateOptions
	_ = json.Unmarshal(request.Options.Raw, &options) // Without any, it is not strict.
	warnings, refusal := j.copies.Try(ctx, workspace.Write{
		Resource: resource.String(), Before: before, After: after, Strict: options.FieldValidation == metav1.FieldValidationStrict,
	})
	upstream := strings.NewReplacer(j.mapper.Map(request.Namespace), request.Namespace)
	response := &admissionv1.AdmissionResponse{Allowed: refusal == nil}
	for _, warning := range warnings {
		response.Warnings = append(response.Warnings, upstream.Replace(warning))
	}
	if refusal != nil {
		response.Result = workspace.Verdict(refusal, upstream)
	}
	return response
}

// noteGrace keeps the grace period of a deletion for the controller that will carry it out.
func (j judge) noteGrace(request *admissionv1.AdmissionRequest) {
	var options metav1.DeleteOptions
	var deleted metav1.PartialObjectMetadata
	r := j.resources.Get(schema.GroupResource{Group: request.Resource.Group, Resource: request.Resource.Resource}.String())
	if r == nil || json.Unmarshal(request.Options.Raw, &options) != nil || json.Unmarshal(request.OldObject.Raw, &deleted) != nil ||
		ptr.Deref(request.DryRun, false) || webhook.WorkspaceOf(request).String() != j.workspace {
		return
	}
	j.copies.NoteGrace(r, workspace.Ref{Resource: r.Name, Namespace: deleted.Namespace, Name: deleted.Name}, deleted.UID, options.GracePeriodSeconds)
}

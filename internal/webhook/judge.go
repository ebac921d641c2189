package webhook

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/override"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// judge has the cluster's say in a write.
type judge struct {
	copies            Copies
	mapper            origin.Mapper
	workspace, target string
	enabled           bool
	resources         *workspace.Resources
}

func newJudge(views *workspace.Views, copies Copies) judge {
	return judge{copies, views.Translator.Mapper, views.Translator.Policy.Workspace, views.Target.Name, views.Options.ClusterAdmission, views.Resources}
}

// review also names the clusters that the write concerns.
func (j judge) review(ctx context.Context, request *admissionv1.AdmissionRequest) (_ *admissionv1.AdmissionResponse, concerned []string) {
	var before, after *unstructured.Unstructured
	_ = json.Unmarshal(request.OldObject.Raw, &before) // A creation has none.
	_ = json.Unmarshal(request.Object.Raw, &after)     // Nor has a deletion.
	allowed := &admissionv1.AdmissionResponse{Allowed: true}
	switch {
	// A workspace that has an APIExport is asked about the objects of all that bind it.
	case webhook.WorkspaceOf(request).String() != j.workspace || before == nil && after == nil:
		return allowed, nil
	case after == nil:
		j.noteGrace(request, before)
		return allowed, api.Holders(before.GetFinalizers())
	}
	resource := schema.GroupResource{Group: request.Resource.Group, Resource: request.Resource.Resource}
	if resource == api.Placements.GroupResource() {
		return judgePlacement(request.Object.Raw), []string{j.target}
	}
	var options metav1.UpdateOptions
	_ = json.Unmarshal(request.Options.Raw, &options) // Without any, it is not strict.
	write := workspace.Write{Resource: resource.String(), Before: before, After: after, Strict: options.FieldValidation == metav1.FieldValidationStrict}
	if concerned = j.copies.Concerned(ctx, write); !j.enabled || !slices.Contains(concerned, j.target) {
		return allowed, concerned
	}
	warnings, refusal := j.copies.Try(ctx, write)
	upstream := strings.NewReplacer(j.mapper.Map(request.Namespace), request.Namespace)
	response := &admissionv1.AdmissionResponse{Allowed: refusal == nil}
	for _, warning := range warnings {
		response.Warnings = append(response.Warnings, upstream.Replace(warning))
	}
	if refusal != nil {
		response.Result = workspace.Verdict(refusal, upstream)
	}
	return response, concerned
}

// noteGrace keeps the grace period of a deletion for the controller that will carry it out.
func (j judge) noteGrace(request *admissionv1.AdmissionRequest, deleted metav1.Object) {
	var options metav1.DeleteOptions
	r := j.resources.Get(schema.GroupResource{Group: request.Resource.Group, Resource: request.Resource.Resource}.String())
	if r == nil || json.Unmarshal(request.Options.Raw, &options) != nil || ptr.Deref(request.DryRun, false) {
		return
	}
	j.copies.NoteGrace(r, workspace.Ref{Resource: r.Name, Namespace: deleted.GetNamespace(), Name: deleted.GetName()}, deleted.GetUID(), options.GracePeriodSeconds)
}

// judgePlacement refuses the overrides that the schema cannot tell to be wrong. Any agent can do that.
func judgePlacement(stored []byte) *admissionv1.AdmissionResponse {
	var p api.Placement
	err := json.Unmarshal(stored, &p)
	if err == nil && p.DeletionTimestamp == nil {
		err = override.Of(p.Name, p.Spec).Check()
	}
	if err != nil {
		return &admissionv1.AdmissionResponse{Result: workspace.Verdict(err, strings.NewReplacer())}
	}
	return &admissionv1.AdmissionResponse{Allowed: true}
}

package apply

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Try is Apply as a dry run, and returns the server's warnings. Over nil it is a plain create, whose errors are clearer.
func (c Client) Try(ctx context.Context, u *unstructured.Unstructured, over *watch.Object) (warnings []string, _ error) {
	w := write{http.MethodPost, u.GetNamespace(), u.GetName(), types.PatchType(runtime.ContentTypeJSON), nil, u.Object}
	if over != nil {
		w.verb, w.contentType = http.MethodPatch, types.ApplyYAMLPatchType
	}
	// An apply never takes an unknown field, so a create must not either.
	request, err := c.prepare(w, metav1.FieldValidationStrict)
	if err != nil {
		return nil, err
	}
	result := request.Param("dryRun", metav1.DryRunAll).MaxRetries(0).Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}

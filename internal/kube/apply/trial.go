package apply

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Try is Apply as a dry run, and returns the server's warnings. Over nil it is a plain create, whose errors are clearer.
func (c Client) Try(ctx context.Context, u *unstructured.Unstructured, over *watch.Object) (warnings []string, _ error) {
	verb, contentType := http.MethodPost, runtime.ContentTypeJSON
	if over != nil {
		verb, contentType = http.MethodPatch, string(types.ApplyYAMLPatchType)
	}
	request, requestErr := c.request(verb, u.GetNamespace(), u.GetName())
	data, bodyErr := json.Marshal(u.Object)
	if err := errors.Join(requestErr, bodyErr); err != nil {
		return nil, err
	}
	if over != nil {
		request.Param("force", "true")
	}
	// An apply never takes an unknown field, so a create must not either.
	result := request.Param("dryRun", metav1.DryRunAll).Param("fieldManager", c.endpoint.Marks.FieldManager).
		Param("fieldValidation", metav1.FieldValidationStrict).SetHeader("Content-Type", contentType).Body(data).MaxRetries(0).Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}

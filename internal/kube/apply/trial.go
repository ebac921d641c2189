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

// Tried is the server's answer to a dry run.
type Tried struct {
	Warnings []string
	// Object is in JSON. It is empty if the server has not been asked.
	Object []byte
}

// Try is Apply as a dry run. Over nil it is a plain create, whose errors are clearer.
func (c Client) Try(ctx context.Context, u *unstructured.Unstructured, over *watch.Object) (tried Tried, _ error) {
	w := write{http.MethodPost, u.GetNamespace(), u.GetName(), types.PatchType(runtime.ContentTypeJSON), nil, u.Object}
	if over != nil {
		w.verb, w.contentType = http.MethodPatch, types.ApplyYAMLPatchType
	}
	// An apply never takes an unknown field, so a create must not either.
	request, err := c.prepare(w, metav1.FieldValidationStrict)
	if err != nil {
		return tried, err
	}
	result := request.Param("dryRun", metav1.DryRunAll).MaxRetries(0).Do(ctx)
	for _, warning := range result.Warnings() {
		tried.Warnings = append(tried.Warnings, warning.Text)
	}
	tried.Object, _ = result.Raw() // Error has the server's own words.
	return tried, result.Error()
}

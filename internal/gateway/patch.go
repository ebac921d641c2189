package gateway

import (
	"encoding/json"
	"errors"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// mergePatch turns a strategic merge patch into a JSON merge patch that holds for one version of the object.
func mergePatch(current, patch []byte) ([]byte, error) {
	var meta metav1.PartialObjectMetadata
	if err := json.Unmarshal(current, &meta); err != nil {
		return nil, err
	}
	typed, err := scheme.Scheme.New(meta.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return nil, errors.New(meta.GroupVersionKind().String() + " is not one of Kubernetes' kinds")
	}
	merged, err := strategicpatch.StrategicMergePatch(current, patch, typed)
	if err != nil {
		return nil, err
	}
	// Against an object with no version, the difference names the version: the patch's own, or the one read.
	unversioned, err := jsonpatch.MergePatch(current, []byte(`{"metadata": {"resourceVersion": null}}`))
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(unversioned, merged)
}

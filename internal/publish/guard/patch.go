package guard

import (
	"cmp"
	"encoding/json"
	"errors"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// MergePatch turns a strategic merge patch of a built-in kind into a JSON merge patch, which kcp applies correctly. The result
// has a resourceVersion, so kcp refuses it if the object has changed since current was read.
func MergePatch(current, patch []byte) ([]byte, error) {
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
	var outcome metav1.PartialObjectMetadata
	if err := json.Unmarshal(merged, &outcome); err != nil {
		return nil, err
	}
	difference, err := jsonpatch.CreateMergePatch(current, merged)
	if err != nil {
		return nil, err
	}
	// A patch may take the version out, as kubectl apply's does after that of an exported manifest. The lists
	// in the difference would then overwrite whatever was written since the read.
	version := cmp.Or(outcome.ResourceVersion, meta.ResourceVersion)
	condition, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}})
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergeMergePatches(difference, condition)
}

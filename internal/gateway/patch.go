package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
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

// applyPatch patches an object of a built-in kind.
func applyPatch(patchType types.PatchType, current, patch []byte, kind runtime.Object) ([]byte, error) {
	switch patchType {
	case types.StrategicMergePatchType:
		return strategicpatch.StrategicMergePatch(current, patch, kind)
	case types.MergePatchType:
		return jsonpatch.MergePatch(current, patch)
	case types.JSONPatchType:
		operations, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, err
		}
		if err := checkOperations(operations); err != nil {
			return nil, err
		}
		return operations.Apply(current)
	default:
		return nil, fmt.Errorf("this subresource takes no %s: send a strategic merge, merge or JSON patch", patchType)
	}
}

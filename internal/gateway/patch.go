package gateway

import (
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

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

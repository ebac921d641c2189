package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const (
	// maxDepth bounds the nesting of a body. The libraries that apply patches read a value again at each level above it, here
	// and in kcp, and cannot be interrupted.
	maxDepth = 100
	// maxOperations is what an API server takes in a JSON patch.
	maxOperations = 10000
)

var errTooDeep = apierrors.NewBadRequest(fmt.Sprintf(
	"the request is nested more than %d levels deep, which is the gateway's limit: flatten it, or keep the deep part in a string", maxDepth))

// As in an API server, a JSON patch cannot double an object again and again by copying. The library has no other way to say so.
func init() { jsonpatch.AccumulatedCopySizeLimit = maxBody }

// shallowPatches refuses a patch that is nested too deeply, whether the gateway or kcp would apply it.
type shallowPatches struct{ next http.Handler }

func (h shallowPatches) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPatch && addressOf(r).subresource != "proxy" {
		if _, err := readBody(w, r); err != nil {
			tunnel.Refuse(w, err)
			return
		}
	}
	h.next.ServeHTTP(w, r)
}

// depthOf returns how deeply a body in JSON nests objects and lists, in one pass. It is 0 for any other body.
func depthOf(body []byte) (deepest int) {
	body = bytes.TrimSpace(body)
	if len(body) == 0 || body[0] != '{' && body[0] != '[' {
		return 0
	}
	depth, quoted := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// checkOperations refuses a JSON patch that is flat itself, and builds something deep. Each move or copy can sink what is there
// by the length of its path.
func checkOperations(patch jsonpatch.Patch) error {
	if len(patch) > maxOperations {
		return fmt.Errorf("it has more than %d operations: split it", maxOperations)
	}
	sunk := 0
	for _, operation := range patch {
		path, _ := operation.Path() // Applying says what is wrong with it.
		levels := strings.Count(path, "/")
		if kind := operation.Kind(); kind == "move" || kind == "copy" {
			sunk += levels
		}
		if max(levels, sunk) > maxDepth {
			return fmt.Errorf("its paths, with those of all moves and copies added up, are more than %d levels deep: split it", maxDepth)
		}
	}
	return nil
}

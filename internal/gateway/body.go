package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/decode"
)

// maxBody is what an API server takes.
const maxBody = 3 << 20

// bodyTimeout is how long an API server gives a whole request.
const bodyTimeout = time.Minute

// bufferedBody is a request's body that is in memory, and has been checked.
type bufferedBody struct {
	*bytes.Reader
	whole []byte
}

func (bufferedBody) Close() error { return nil }

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength = bufferedBody{bytes.NewReader(body), body}, int64(len(body))
}

// readBody is the only way to a body that the gateway parses, and refuses one that would cost too much to parse. It reads and
// checks a request's body once, and leaves it in the request for later handlers and for kcp.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if buffered, read := r.Body.(bufferedBody); read {
		return buffered.whole, nil
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout)) // Both of the server's protocols can.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, apierrors.NewRequestEntityTooLargeError("a request may have 3 MiB at most")
	} else if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	_ = connection.SetReadDeadline(time.Time{})
	if depthOf(body) > maxDepth {
		return nil, errTooDeep
	}
	setBody(r, body)
	return body, nil
}

// readObject takes JSON, YAML or protobuf, and returns an object of the same kind as an empty one.
func readObject[Object runtime.Object](w http.ResponseWriter, r *http.Request, empty Object) (Object, error) {
	body, err := readBody(w, r)
	if err != nil {
		return empty, err
	}
	decoded, err := decodeTyped(body, nil, empty)
	if err != nil {
		return empty, apierrors.NewBadRequest(err.Error())
	} else if object, fits := decoded.(Object); fits {
		return object, nil
	}
	kind := decoded.GetObjectKind().GroupVersionKind()
	return empty, apierrors.NewBadRequest(fmt.Sprintf("the body is a %s of %s, which this address does not take", kind.Kind, kind.GroupVersion()))
}

// decodeTyped returns a built-in object of whichever kind the body names. If it names none, it is of a default kind, or else like an
// empty object. Either may be nil.
func decodeTyped(body []byte, defaultKind *schema.GroupVersionKind, like runtime.Object) (runtime.Object, error) {
	return decode.With(asJSON(body), func(text []byte) (runtime.Object, error) {
		var into runtime.Object
		if like != nil {
			into = like.DeepCopyObject()
		}
		decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(text, defaultKind, into)
		if err == nil {
			decoded.GetObjectKind().SetGroupVersionKind(*kind)
		}
		return decoded, err
	})
}

// asJSON converts YAML, and returns anything else as it is.
func asJSON(body []byte) []byte {
	if json.Valid(body) {
		return body
	} else if converted, err := yaml.YAMLToJSON(body); err == nil {
		return converted
	}
	return body
}

// withBody returns a copy of a request with another body.
func withBody(r *http.Request, contentType string, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Set("Content-Type", contentType)
	setBody(r, body)
	return r
}

// patchTypeOf is empty for a request that is no patch.
func patchTypeOf(r *http.Request) types.PatchType {
	if r.Method != http.MethodPatch {
		return ""
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return types.PatchType(mediaType)
}

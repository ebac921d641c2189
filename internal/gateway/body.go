package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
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

// readObject takes JSON, YAML or protobuf.
func readObject[Object runtime.Object](w http.ResponseWriter, r *http.Request, into Object) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, into)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	} else if _, fits := decoded.(Object); !fits {
		return apierrors.NewBadRequest(fmt.Sprintf("the body is a %s of %s, which this address does not take", kind.Kind, kind.GroupVersion()))
	}
	return nil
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

// amend has a proxy change each successful answer in JSON.
func amend(proxy *httputil.ReverseProxy, change func(body []byte) (any, error)) *httputil.ReverseProxy {
	rewrite := proxy.Rewrite
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		rewrite(r)
		r.Out.Header.Del("Accept-Encoding")
		r.Out.Header.Del("If-None-Match")
	}
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode != http.StatusOK || !strings.HasPrefix(answer.Header.Get("Content-Type"), runtime.ContentTypeJSON) {
			return nil
		}
		return tunnel.ReplaceBody(answer, func(body []byte) ([]byte, error) {
			changed, err := change(body)
			if err != nil {
				return nil, err
			}
			return json.Marshal(changed)
		})
	}
	return proxy
}

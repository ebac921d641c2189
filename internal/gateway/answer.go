package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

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

// peek returns the start of an answer's body, and leaves the body whole.
func peek(answer *http.Response, most int64) []byte {
	start, _ := io.ReadAll(io.LimitReader(answer.Body, most)) // The next reader meets the error too.
	answer.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), answer.Body), answer.Body}
	return start
}

// heldAnswer keeps the status and the body of an answer back. The headers are those of the real answer, which has yet to be sent.
type heldAnswer struct {
	http.ResponseWriter
	code int
	body bytes.Buffer
}

// maxHeld is more than any object that kcp stores.
const maxHeld = 2 * maxBody

func (a *heldAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
func (a *heldAnswer) WriteHeader(code int)        { a.code = code }
func (a *heldAnswer) FlushError() error           { return nil }

func (a *heldAnswer) Write(p []byte) (int, error) {
	if a.body.Len()+len(p) > maxHeld {
		return 0, errors.New("the answer is too large to be an object")
	}
	return a.body.Write(p)
}

package tunnel

import (
	"context"
	"errors"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// OpenAPIPattern matches the requests for the cluster's OpenAPI, which have the cluster's own paths.
const OpenAPIPattern = "GET /openapi/v3/{version...}"

// ClustersDescribe reports whether an agent may have a document for a group.
func ClustersDescribe(group string) bool {
	return catalog.Native(group) || group == apiextensionsv1.GroupName
}

// GetDocument asks the agent for a document.
func (t *Tunnel) GetDocument(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	return t.Transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: agentURL(path, ""), Header: header}).WithContext(ctx))
}

// DocumentHeaders returns those of a request for OpenAPI that matter.
func DocumentHeaders(all http.Header) http.Header {
	return only(all, "Accept", "Accept-Encoding", "If-None-Match")
}

// PassDocument answers with a document of the agent's. If there is none, it writes nothing and returns the cause.
func (t *Tunnel) PassDocument(w http.ResponseWriter, r *http.Request, path string) (failure error) {
	ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
	defer cancel()
	proxy := Proxy(t.Transport, To(agentURL(path, ""), DocumentHeaders), nil)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusNotModified {
			return errors.New(answer.Status)
		}
		// The hash in the caller's address is that of kcp's document, and says nothing of this one.
		answer.Header = only(answer.Header, "Content-Type", "Content-Length", "Content-Encoding", "Etag", "Vary")
		answer.Header.Set("Cache-Control", "no-cache, private")
		return nil
	}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err }
	proxy.ServeHTTP(w, r.WithContext(ctx))
	return failure
}

package gateway

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var configurationPath = regexp.MustCompile(`^(/clusters/[^/]+)?/apis/admissionregistration\.k8s\.io/v1/(\w+webhookconfigurations)(?:/|$)`)

// twinning holds back the answer to a write of a webhook configuration until the workspace's agents have acted on it.
// Otherwise the caller's next write could meet a hook that has no twin yet, or an outdated one.
type twinning struct {
	next    http.Handler
	kcp     *upstream
	tunnels *tunnels
}

func (h twinning) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, query := configurationPath.FindStringSubmatch(r.URL.Path), r.URL.Query()
	if path == nil || r.Method == http.MethodGet || r.Method == http.MethodDelete || query.Has("dryRun") || query.Get("fieldManager") == api.FieldManager {
		h.next.ServeHTTP(w, r)
		return
	}
	r.Header.Del("Accept-Encoding")
	proxy := h.kcp.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		answer.Body = io.NopCloser(bytes.NewReader(body))
		decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil) // A refusal is no such object.
		if written, ok := decoded.(metav1.Object); ok {
			h.await(r, path[1], path[2], written)
		}
		return err
	}
	proxy.ServeHTTP(w, r)
}

func (h twinning) await(r *http.Request, workspace, resource string, written metav1.Object) {
	var agents sync.WaitGroup
	for _, t := range h.tunnels.of(h.workspaceOf(r, workspace, resource, written)) {
		agents.Go(func() {
			t.AwaitTwin(r.Context(), tunnel.Written{Resource: resource, Name: written.GetName(), Version: written.GetResourceVersion()})
		})
	}
	agents.Wait()
}

// workspaceOf returns the one that took the write. It is empty if the answer names one in which the caller may not write so.
func (h twinning) workspaceOf(r *http.Request, workspace, resource string, written metav1.Object) logicalcluster.Name {
	if name := logicalClusterIn(workspace); name != "" {
		return name
	}
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return ""
	}
	if c, err = c.inWorkspaceOf(written); err != nil {
		return ""
	}
	if c.may(r.Context(), authorizationv1.ResourceAttributes{Verb: verbOf(r), Group: admissionv1.GroupName, Resource: resource, Name: written.GetName()}) != nil {
		return ""
	}
	return c.workspace
}

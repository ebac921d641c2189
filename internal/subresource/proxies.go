package subresource

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// proxies always goes by way of the proxy of a Pod. That of a Service would reach any address in its endpoints.
type proxies struct {
	pods      pods
	endpoints workspace.Endpoints
	cluster   cluster
}

func (h proxies) serve(w http.ResponseWriter, r *http.Request) error {
	asked := tunnel.ProxyRequestOf(r)
	scheme, name, port, valid := utilnet.SplitSchemeNamePort(asked.ID)
	if !valid || slices.Contains(strings.Split(asked.Path, "/"), "..") || asked.Path != "" && asked.Path[0] != '/' {
		return apierrors.NewBadRequest("a proxy's path may not lead out of it with ..")
	}
	to, port, err := h.pick(r.Context(), asked, name, port)
	if err != nil {
		return err
	}
	// An address that a Pod has given up may be a stranger's by now, and that of a node leads to more than the Pod.
	if loaded, _ := to.Resource.Cluster.Load(r.Context(), to.Object); loaded == nil || translate.PodAddresses(loaded.Content) == nil {
		return apierrors.NewBadRequest(fmt.Sprintf("the Pod %s has no address of its own: it does not run, or uses its node's network", to.Name))
	}
	namespace, id := to.Namespace, utilnet.JoinSchemeNamePort(scheme, to.Name, port)
	address, err := h.cluster.podURL(namespace, id, "proxy")
	if err != nil {
		return err
	}
	address.Path, address.RawPath, address.RawQuery = address.Path+asked.Path, "", r.URL.RawQuery
	return h.cluster.pass(w, r, address, uncompressed, func(answer *http.Response) error {
		return relink(answer, path.Join("/api/v1/namespaces", namespace, "pods", id, "proxy"), asked.Prefix)
	})
}

// probe succeeds if a request to a Service's proxy would find a Pod here.
func (h proxies) probe(_ http.ResponseWriter, r *http.Request) error {
	asked := tunnel.ProxyRequest{Resource: kinds.Services, Namespace: r.PathValue("namespace"), ID: r.PathValue("id")}
	_, name, port, _ := utilnet.SplitSchemeNamePort(asked.ID) // An invalid one names no Service.
	_, _, err := h.pick(r.Context(), asked, name, port)
	return err
}

// pick returns the Pod that a request is for, and its port.
func (h proxies) pick(ctx context.Context, asked tunnel.ProxyRequest, name, port string) (pod, string, error) {
	if asked.Resource != kinds.Services {
		found, err := h.pods.find(ctx, tunnel.PodRequest{Namespace: asked.Namespace, Name: name, UID: asked.UID})
		return found, port, err
	}
	to, err := h.endpoints.Pick(ctx, asked.Namespace, name, intstr.Parse(port))
	if err != nil {
		return pod{}, "", apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q: %v", asked.ID, err))
	}
	return pod{Relative: to.Pod}, fmt.Sprint(to.Port), nil
}

func uncompressed(all http.Header) http.Header {
	kept := tunnel.Anonymous(all)
	kept.Set("Accept-Encoding", "identity")
	return kept
}

// relink makes the redirects and links that the cluster has pointed at its own proxy point at the gateway's.
func relink(answer *http.Response, from, to string) error {
	if location := answer.Header.Get("Location"); location != "" {
		answer.Header.Set("Location", strings.Replace(location, from, to, 1))
	}
	if !strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") || answer.Request.Method == http.MethodHead {
		return nil
	}
	return tunnel.ReplaceBody(answer, func(page []byte) ([]byte, error) { return bytes.ReplaceAll(page, []byte(from), []byte(to)), nil })
}

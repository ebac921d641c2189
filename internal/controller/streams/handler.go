// Package streams serves the logs, exec, attach and port-forward of a workspace's Pods to the gateway.
package streams

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

const (
	// Limit bounds the streams of all of an agent's workspaces together. One alone gets half.
	Limit    = 512
	cacheLag = 2 * time.Second
)

// Handler answers at tunnel.PodPattern. It takes the gateway's word that the caller may, but not for which Pod of
// the cluster is meant.
type Handler struct {
	resources      *controller.Resources
	lineage        *controller.Lineage
	cluster        *connect.Server
	shares         *pace.Shares[string]
	target, origin string
}

// New returns a Handler that takes its streams from shares, under the workspace's origin.
func New(w *controller.Workspace, shares *pace.Shares[string]) *Handler {
	return &Handler{resources: w.Resources, lineage: w.Lineage, cluster: w.Caches.Server, shares: shares, target: w.Target.Name, origin: w.Translator.Origin}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.serve(w, r); err != nil {
		tunnel.Refuse(w, err)
	}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) error {
	asked := tunnel.PodRequestOf(r)
	if tunnel.Subresources[asked.Subresource] == "" || r.Method != http.MethodGet && r.Method != http.MethodPost {
		return apierrors.NewMethodNotSupported(controller.Pods.GroupResource(), r.Method+" "+asked.Subresource)
	}
	pod := h.find(r.Context(), asked)
	if pod == nil {
		return tunnel.Refusal(http.StatusNotFound, metav1.StatusReasonNotFound,
			fmt.Sprintf("the cluster %s has no Pod %s/%s of this workspace", h.target, asked.Namespace, asked.Name))
	}
	if !h.shares.Take(h.origin) {
		return tunnel.Refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests,
			fmt.Sprintf("the agent of %s has %d streams open for this workspace, which is its share: close some", h.target, h.shares.Held(h.origin)))
	}
	defer h.shares.Give(h.origin)

	address, err := url.Parse(h.cluster.Config.Host)
	if err != nil {
		return err
	}
	address = address.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, asked.Subresource)
	address.Path = "/" + strings.TrimPrefix(address.Path, "/")
	query := r.URL.Query()
	query.Del("insecureSkipTLSVerifyBackend") // Whether to trust a kubelet is the cluster's say.
	address.RawQuery = query.Encode()
	proxy := tunnel.Proxy(h.cluster.Streams(), func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host, p.Out.Header = address, "", tunnel.StreamHeaders(p.Out.Header)
	}, func(err error) error {
		return fmt.Errorf("the agent of %s: %s", h.target, h.cluster.Explain(err).Error())
	})
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusOK {
			answer.Body = tunnel.ReadAhead(answer.Body)
		}
		return nil
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// find returns the cluster's Pod, or nil unless it is this workspace's. It gives the caches a moment: the gateway
// has just read kcp, and a tunnel opens before they are filled.
func (h *Handler) find(ctx context.Context, asked tunnel.PodRequest) (pod *watch.Object) {
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, cacheLag, true, func(ctx context.Context) (bool, error) {
		if pods := h.resources.Get(kinds.Pods); pods != nil {
			if cluster, upstream, _ := h.lineage.Own(ctx, pods, asked.Namespace, asked.Name); upstream != nil && upstream.UID == asked.UID {
				pod = cluster
			}
		}
		return pod != nil, nil
	})
	return pod
}

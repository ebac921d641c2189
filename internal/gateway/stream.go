package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httputil"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// maxStreams bounds the streams of all workspaces together. One alone gets half.
const maxStreams = 1024

// podStreams sends a request for a Pod's subresource to the agent of the cluster that has the Pod.
type podStreams struct {
	next    http.Handler
	kcp     *upstream
	tunnels *tunnels
	shares  *pace.Shares[logicalcluster.Name]
	log     klog.Logger
}

func (h *podStreams) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a := addressOf(r); a.group != "" || a.resource != "pods" || tunnel.Subresources[a.subresource] == "" {
		h.next.ServeHTTP(w, r)
	} else if err := h.stream(w, r, a); err != nil {
		tunnel.Refuse(w, err)
	}
}

func (h *podStreams) stream(w http.ResponseWriter, r *http.Request, a address) error {
	pod, err := h.authorize(r, a)
	if err != nil {
		return err
	}
	holders := api.Holders(pod.Finalizers)
	if len(holders) == 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("the Pod %s is in no cluster: see its Events, and the label %s", a.name, api.LabelTarget))
	}
	id := agentID{logicalcluster.From(pod), holders[0]}
	t := h.tunnels.await(r.Context(), id, reconnect)
	if t == nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("the cluster %s, which has the Pod %s, is not connected to the gateway: check that its agent runs with --gateway", id.target, a.name))
	}
	if !h.shares.Take(id.workspace) {
		return tooManyStreams("in this workspace (its share is %d)", h.shares.Held(id.workspace))
	}
	defer h.shares.Give(id.workspace)
	if !t.Streams.Take() {
		return tooManyStreams("to the cluster %s (the limit is %d)", id.target, tunnel.MaxStreams)
	}
	defer t.Streams.Give()
	h.log.V(1).Info("Stream", "workspace", id.workspace, "target", id.target, "pod", klog.KObj(pod), "subresource", a.subresource)
	request := tunnel.PodRequest{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Subresource: a.subresource}
	tunnel.Proxy(t.Transport, func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host, p.Out.Header = request.URL(r.URL.RawQuery), "", tunnel.StreamHeaders(p.Out.Header)
	}, func(err error) error {
		return fmt.Errorf("the tunnel to the cluster %s broke: %s: try again", id.target, err.Error())
	}).ServeHTTP(w, r)
	return nil
}

func tooManyStreams(where string, values ...any) error {
	return tunnel.Refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, fmt.Sprintf("too many streams are open, "+where+": close some", values...))
}

// authorize returns the Pod, if kcp allows the caller its subresource.
func (h *podStreams) authorize(r *http.Request, a address) (*metav1.PartialObjectMetadata, error) {
	c, err := h.kcp.callerOf(r, a.workspace)
	if err != nil {
		return nil, err
	}
	pod, found := &metav1.PartialObjectMetadata{}, make(chan error, 1)
	go func() {
		found <- c.ask(r.Context(), c.client.Get().AbsPath("/api/v1").Namespace(a.namespace).Resource("pods").Name(a.name), pod)
	}()
	err = c.may(r.Context(), authorizationv1.ResourceAttributes{
		Verb: tunnel.Subresources[a.subresource], Resource: "pods", Subresource: a.subresource, Namespace: a.namespace, Name: a.name,
	})
	return pod, cmp.Or(err, <-found)
}

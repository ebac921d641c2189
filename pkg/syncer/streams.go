package syncer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

const (
	// agentStreams bounds the streams of all workspaces together.
	agentStreams = 256
	cacheLag     = 2 * time.Second
)

// keepTunnels serves the workspace's Pods' logs and streams to the gateway, and nothing else.
func (s *session) keepTunnels() {
	mux := http.NewServeMux()
	mux.HandleFunc(tunnel.PodPattern, func(w http.ResponseWriter, r *http.Request) {
		if err := s.servePod(w, r); err != nil {
			tunnel.Refuse(w, err)
		}
	})
	dialer := tunnel.Dialer{
		Gateway: s.options.Gateway, Workspace: s.id.name.String(), Target: s.Target,
		Client: s.gatewayClient, Handler: mux, Failed: s.notices.Post,
	}
	dialer.Run(s.ctx)
}

func (s *session) gatewayClient() (*http.Client, error) {
	token := s.server.Token()
	if token == "" {
		return nil, errors.New("the agent's kubeconfig for this workspace has no token, and a gateway can check nothing else: use one from syncer register")
	}
	settings := &tls.Config{}
	if file := s.options.GatewayCAFile; file != "" {
		ca, err := readCA("--gateway-ca-file", file)
		if err != nil {
			return nil, err
		}
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(ca)
	}
	// Each dial needs a connection of its own, or it would reach the same replica every time.
	direct := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, DisableKeepAlives: true}
	return &http.Client{
		Transport:     transport.NewBearerAuthRoundTripper(token, direct),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// servePod takes the gateway's word that the caller may, but not for which Pod of the cluster is meant.
func (s *session) servePod(w http.ResponseWriter, r *http.Request) error {
	asked := tunnel.PodRequestOf(r)
	if tunnel.Subresources[asked.Subresource] == "" || r.Method != http.MethodGet && r.Method != http.MethodPost {
		return apierrors.NewMethodNotSupported(pods.GroupResource(), r.Method+" "+asked.Subresource)
	}
	local := s.awaitOwnPod(r.Context(), asked)
	if local == nil {
		return tunnel.Refusal(http.StatusNotFound, metav1.StatusReasonNotFound,
			fmt.Sprintf("the cluster %s has no Pod %s/%s of this workspace", s.Target, asked.Namespace, asked.Name))
	}
	if !s.cluster.streams.Take() {
		return tunnel.Refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests,
			fmt.Sprintf("the agent of %s has %d streams open, which is its limit: try again later", s.Target, agentStreams))
	}
	defer s.cluster.streams.Give()

	cluster := s.cluster.server
	address, err := url.Parse(cluster.Config.Host)
	if err != nil {
		return err
	}
	address = address.JoinPath("/api/v1/namespaces", local.Namespace, "pods", local.Name, asked.Subresource)
	address.Path = "/" + strings.TrimPrefix(address.Path, "/")
	query := r.URL.Query()
	query.Del("insecureSkipTLSVerifyBackend") // Whether to trust a kubelet is the cluster's say.
	address.RawQuery = query.Encode()
	proxy := tunnel.Proxy(cluster.Streams(), func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host, p.Out.Header = address, "", tunnel.StreamHeaders(p.Out.Header)
	}, func(err error) error {
		return fmt.Errorf("the agent of %s: %s", s.Target, cluster.Explain(err).Error())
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

// awaitOwnPod gives the caches a moment: the gateway has just read kcp, and a tunnel opens before they are filled.
func (s *session) awaitOwnPod(ctx context.Context, asked tunnel.PodRequest) *watch.Object {
	ctx, cancel := context.WithTimeout(ctx, cacheLag)
	defer cancel()
	for {
		if local := s.ownPod(asked); local != nil || !sleep(ctx, 50*time.Millisecond) {
			return local
		}
	}
}

// ownPod returns the cluster's Pod, or nil unless it is this workspace's.
func (s *session) ownPod(asked tunnel.PodRequest) *watch.Object {
	synced := s.resource(pods.Resource)
	if synced == nil {
		return nil
	}
	upstream, local := synced.originals.Get(asked.Namespace, asked.Name), s.local.pods.Get(s.Map(asked.Namespace), asked.Name)
	if upstream == nil || upstream.UID != asked.UID || !s.owns(upstream, local) {
		return nil
	}
	return local
}

// owns reports whether an object in the cluster is a copy of this workspace's, or descends from one. A
// workspace can write the mark of a mirror itself, so that alone proves nothing.
func (s *session) owns(upstream, local *watch.Object) bool {
	for range 8 { // Owners can form a ring.
		switch {
		case local == nil || !s.standsFor(upstream, local):
			return false
		case !s.mirrors(upstream):
			return local.Managers != nil
		case !local.Whole():
			return false
		}
		ref := metav1.GetControllerOf(local.Decode())
		r := s.resourceOf(ref)
		if r == nil {
			return false
		}
		upstream, local = r.originals.Get(upstream.Namespace, ref.Name), r.copies.Get(local.Namespace, ref.Name)
		if local != nil && local.UID != ref.UID {
			return false
		}
	}
	return false
}

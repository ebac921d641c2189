package subresource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// cluster sends requests in the agent's name.
type cluster struct {
	*connect.Server
	shares *pace.Shares[string]
	mapper origin.Mapper
	target string
}

// podURL returns the address of a Pod's subresource.
func (c cluster) podURL(namespace, pod, subresource string) (*url.URL, error) {
	return url.Parse(strings.TrimSuffix(c.Config.Host, "/") + path.Join("/api/v1/namespaces", namespace, "pods", url.PathEscape(pod), subresource))
}

// pass proxies a request, as one of the workspace's streams.
func (c cluster) pass(w http.ResponseWriter, r *http.Request, to *url.URL, header func(http.Header) http.Header, change func(*http.Response) error) error {
	if !c.shares.Take(c.mapper.Origin) {
		return tunnel.Refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests,
			fmt.Sprintf("the agent of %s has %d streams open for this workspace, which is its share: close some", c.target, c.shares.Held(c.mapper.Origin)))
	}
	defer c.shares.Give(c.mapper.Origin)
	proxy := tunnel.Proxy(c.Streams(), tunnel.To(to, header), c.failure)
	proxy.ModifyResponse = change
	proxy.ServeHTTP(w, r)
	return nil
}

// write sends a body to a subresource of a Pod.
func (c cluster) write(ctx context.Context, request *rest.Request, p pod, subresource string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request.AbsPath("/api/v1/namespaces", p.Namespace, "pods", p.Name, subresource).Body(data).MaxRetries(0)
	return c.verdict(request.Do(ctx).Error(), p.upstream.Namespace)
}

// verdict returns the cluster's refusal in upstream's names. A right that the agent lacks is not the caller's fault.
func (c cluster) verdict(err error, namespace string) error {
	switch {
	case err == nil:
		return nil
	case connect.Unpermitted(err) || apierrors.IsUnauthorized(err) || !errors.As(err, new(apierrors.APIStatus)):
		return c.failure(err)
	}
	return &apierrors.StatusError{ErrStatus: *workspace.Verdict(err, strings.NewReplacer(c.mapper.Map(namespace), namespace))}
}

func (c cluster) failure(err error) error {
	return fmt.Errorf("the agent of %s: %s", c.target, c.Explain(err).Error())
}

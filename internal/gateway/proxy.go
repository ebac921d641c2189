package gateway

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// proxies serves the proxy of Pods and Services.
type proxies struct{ locator }

func (proxies) takes(_ *http.Request, a address) bool {
	return a.isCore("pods", "proxy") || a.isCore("services", "proxy")
}

func (h proxies) serve(w http.ResponseWriter, r *http.Request, a address) error {
	_, name, _, valid := utilnet.SplitSchemeNamePort(a.name)
	if !valid {
		return apierrors.NewBadRequest(fmt.Sprintf("%q is not of the form [SCHEME:]NAME[:PORT]", a.name))
	}
	o, err := h.locate(r, a, verbOf(r), name)
	if err != nil {
		return err
	}
	defer o.release()
	request := tunnel.ProxyRequest{Resource: a.resource, Namespace: a.namespace, ID: a.name, UID: o.UID, Prefix: a.object + "/proxy", Path: a.tail}
	o.proxy(request.URL(r.URL.RawQuery), request.Headers).ServeHTTP(w, r)
	return nil
}

package register

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Route says how the cluster reaches kcp, if not as this machine does.
type Route struct {
	Server, CAFile string
	// Proxy is a URL, or NoProxy.
	Proxy string
}

// NoProxy is the Route.Proxy of a cluster that does without the administrator's.
const NoProxy = "none"

func (r Route) validate() error {
	u, err := url.Parse(r.Server)
	if r.Server != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		return errors.New("--agent-server is not a plain https URL: write it like https://kcp.example.com:6443")
	}
	if r.Proxy != "" && r.Proxy != NoProxy && !connect.IsProxyURL(r.Proxy) {
		return errors.New("--agent-proxy is not valid: write an http, https or socks5 URL, or none")
	}
	return nil
}

// direct returns the administrator's way to kcp. It has no credential, and its URL no workspace.
func direct(server *connect.Server) clientcmdapi.Cluster {
	return clientcmdapi.Cluster{
		Server: baseOf(server.Config.Host), TLSServerName: server.ServerName(), CertificateAuthorityData: server.CA(), ProxyURL: server.ProxyURL(),
	}
}

func baseOf(server string) string {
	base, _, _ := strings.Cut(server, "/clusters/")
	return strings.TrimRight(base, "/")
}

// from returns the agent's way. Where nothing is given, that is the one on which it reaches this kcp already.
func (r Route) from(way clientcmdapi.Cluster, served []installed.Workspace) (clientcmdapi.Cluster, error) {
	if r.Server != "" {
		way.Server, way.TLSServerName, way.ProxyURL = baseOf(r.Server), "", ""
	} else {
		way = knownWay(way, served)
	}
	if way.ProxyURL = cmp.Or(r.Proxy, way.ProxyURL); r.Proxy == NoProxy {
		way.ProxyURL = ""
	}
	ca, err := connect.ReadCA("--agent-ca-file", r.CAFile)
	if ca != nil {
		way.CertificateAuthorityData = ca
	}
	return way, err
}

func knownWay(way clientcmdapi.Cluster, served []installed.Workspace) clientcmdapi.Cluster {
	for _, w := range served {
		if known, _, err := w.Access(); err == nil && w.RegisteredAt == way.Server {
			if known.Server = baseOf(known.Server); known.Server == way.Server {
				known.CertificateAuthorityData = way.CertificateAuthorityData // It may have been renewed.
			}
			return *known
		}
	}
	return way
}

// checkProxy keeps the password of an administrator's own proxy out of the cluster.
func (r Route) checkProxy(way, own clientcmdapi.Cluster) error {
	if proxy, err := url.Parse(way.ProxyURL); err == nil && proxy.User != nil && r.Proxy == "" && way.ProxyURL == own.ProxyURL {
		return errors.New("the kubeconfig's proxy-url has a credential, which the cluster would get: give the cluster's own proxy in --agent-proxy, or none")
	}
	return nil
}

// warning says why the agent may be unable to take a way, or nothing.
func (r Route) warning(way clientcmdapi.Cluster, served []installed.Workspace) string {
	first, err := url.Parse(cmp.Or(way.ProxyURL, way.Server))
	loopback := err == nil && (first.Hostname() == "localhost" || net.ParseIP(first.Hostname()).IsLoopback())
	switch {
	case r.Server == "" && len(served) > 0 && !slices.ContainsFunc(served, func(w installed.Workspace) bool { return w.Server == way.Server }):
		return "the agent reaches its other workspaces at " + served[0].Server + ". If that is this kcp too, give it in --agent-server."
	case loopback && way.ProxyURL != "":
		return "a Pod cannot reach the proxy at " + first.Host + ". Give the cluster's with --agent-proxy, or none."
	case loopback:
		return "a Pod cannot reach kcp at https://" + first.Host + ". Give the address that the cluster sees with --agent-server."
	}
	return ""
}

package register

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/install"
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

// from returns the agent's way to kcp, given the administrator's. Unless a server is given, an agent that serves other
// workspaces of the same kcp keeps the way that it has.
func (r Route) from(way clientcmdapi.Cluster, served []install.Credential) (clientcmdapi.Cluster, error) {
	if r.Server != "" {
		way.Server, way.TLSServerName, way.ProxyURL = baseOf(r.Server), "", ""
	} else {
		way = knownWay(way, served)
	}
	way.ProxyURL = cmp.Or(r.Proxy, way.ProxyURL)
	if r.Proxy == NoProxy {
		way.ProxyURL = ""
	}
	ca, err := connect.ReadCA("--agent-ca-file", r.CAFile)
	if ca != nil {
		way.CertificateAuthorityData = ca
	}
	return way, err
}

func knownWay(way clientcmdapi.Cluster, served []install.Credential) clientcmdapi.Cluster {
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

// warning says why the agent may be unable to take a way. It returns the empty string if there is no reason to think so.
func (r Route) warning(way clientcmdapi.Cluster, served []install.Credential) string {
	var servers []string
	for _, c := range served {
		if known, _, err := c.Access(); err == nil {
			servers = append(servers, baseOf(known.Server))
		}
	}
	firstHop, err := url.Parse(cmp.Or(way.ProxyURL, way.Server))
	loopback := err == nil && (firstHop.Hostname() == "localhost" || net.ParseIP(firstHop.Hostname()).IsLoopback())
	switch {
	case r.Server == "" && len(servers) > 0 && !slices.Contains(servers, way.Server):
		return "the agent reaches its other workspaces at " + servers[0] + ". If that is this kcp too, give it in --agent-server."
	case loopback && way.ProxyURL != "":
		return "a Pod cannot reach the proxy at " + firstHop.Host + ". Give the cluster's with --agent-proxy, or none."
	case loopback:
		return "a Pod cannot reach kcp at https://" + firstHop.Host + ". Give the address that the cluster sees with --agent-server."
	}
	return ""
}

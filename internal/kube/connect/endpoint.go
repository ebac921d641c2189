package connect

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// endpoint is one server and the credential for it.
type endpoint struct {
	from    string // where it was read, for errors
	cluster clientcmdapi.Cluster
	user    clientcmdapi.AuthInfo
	// verbatim says that requests are other people's, so the transport must not ask for compression for them.
	verbatim bool
}

// load returns the source's endpoint with the contents of files in place of their names. So two endpoints
// can be compared, and client-go re-reads nothing on a schedule of its own.
func load(source Source, files fileSet) (endpoint, error) {
	e, err := locate(source, files)
	if err != nil {
		return endpoint{}, err
	}
	if e.verbatim = source.Anonymous; source.Anonymous {
		e.user = clientcmdapi.AuthInfo{}
	}
	if source.As != "" {
		e.user.Impersonate, e.user.ImpersonateUID, e.user.ImpersonateGroups, e.user.ImpersonateUserExtra = source.As, "", nil, nil
	}
	if err := e.complete(source.Path, files); err != nil {
		return endpoint{}, fmt.Errorf("%s: %w", e.from, err)
	}
	return e, nil
}

func (e *endpoint) complete(workspace string, files fileSet) (err error) {
	if e.cluster.Server, err = serverURL(e.cluster.Server, workspace); err != nil {
		return err
	}
	err = cmp.Or(
		inline(files, "CA file", &e.cluster.CertificateAuthority, &e.cluster.CertificateAuthorityData),
		inline(files, "client certificate", &e.user.ClientCertificate, &e.user.ClientCertificateData),
		inline(files, "client key", &e.user.ClientKey, &e.user.ClientKeyData),
		e.inlineToken(files),
	)
	return cmp.Or(err, e.check())
}

// serverURL, like check, quotes no URL in its errors: one may hold a password.
func serverURL(server, workspace string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(server))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil {
		return "", errors.New("its server is not a plain URL: write it like https://example.com:6443")
	}
	u.RawQuery, u.Fragment = "", ""
	u.Path = strings.TrimRight(u.Path, "/")
	if workspace != "" {
		// A proxy in front of kcp may add a prefix, and may call it /clusters too.
		if i := strings.LastIndex(u.Path, "/clusters/"); i >= 0 {
			u.Path = u.Path[:i]
		}
		u.Path += logicalcluster.NewPath(workspace).RequestPath()
	}
	return u.String(), nil
}

// inline leaves a file that is given beside data where it is, for client-go to refuse.
func inline(files fileSet, what string, path *string, data *[]byte) (err error) {
	if *path == "" || len(*data) > 0 {
		return nil
	}
	if *data, err = files.read(what, *path); err != nil {
		return err
	}
	*path = ""
	return nil
}

// inlineToken prefers the file to a token beside it, as client-go does.
func (e *endpoint) inlineToken(files fileSet) error {
	if e.user.TokenFile != "" {
		token, err := files.read("token file", e.user.TokenFile)
		if err != nil {
			return err
		}
		e.user.Token, e.user.TokenFile = string(token), ""
	}
	e.user.Token = strings.TrimSpace(e.user.Token)
	return nil
}

// check finds what client-go would report late, obscurely, or with a secret in the message.
func (e *endpoint) check() error {
	ca := e.cluster.CertificateAuthorityData
	switch {
	case len(ca) > 0 && !x509.NewCertPool().AppendCertsFromPEM(ca):
		return errors.New("its CA holds no certificate: give the server's CA in PEM")
	case e.cluster.ProxyURL != "" && !IsProxyURL(e.cluster.ProxyURL):
		return errors.New("its proxy-url is not valid: write an http, https or socks5 URL")
	case strings.ContainsFunc(e.user.Token, unicode.IsSpace):
		return errors.New("its token has a space or a line break in it: paste it again in one piece")
	case e.user.AuthProvider != nil:
		return errors.New("its auth-provider is not supported: use a token, a client certificate or an exec plug-in")
	}
	return nil
}

// IsProxyURL reports whether client-go takes s for one.
func IsProxyURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && slices.Contains([]string{"http", "https", "socks5"}, u.Scheme)
}

func (e *endpoint) restConfig() (*rest.Config, error) {
	const name = "chosen"
	kubeconfig := clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: e.cluster.DeepCopy()},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: e.user.DeepCopy()},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(kubeconfig, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
		config.ExecProvider.StdinUnavailableMessage = "the syncer runs unattended"
	}
	return config, nil
}

package lab

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is all that it takes to talk to a cluster or a workspace.
type Access struct {
	URL   string
	CA    []byte
	Token string
	// Client is a certificate to show instead of a token.
	Client KeyPair
}

// Config returns a client configuration with no rate limit.
func (a Access) Config() *rest.Config {
	tls := rest.TLSClientConfig{CAData: a.CA, CertData: a.Client.Cert, KeyData: a.Client.Key}
	return &rest.Config{Host: a.URL, BearerToken: a.Token, TLSClientConfig: tls, QPS: -1}
}

func (a Access) writeKubeconfig(path, context string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: a.URL, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: a.Token, ClientCertificateData: a.Client.Cert, ClientKeyData: a.Client.Key}},
		Contexts:       map[string]*clientcmdapi.Context{context: {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: context,
	}, path)
}

// Endpoint is an Access that has been written to a kubeconfig file.
type Endpoint struct {
	Access
	Kubeconfig string

	lab *Lab
}

// NewEndpoint writes a kubeconfig, in a folder of its own.
func (l *Lab) NewEndpoint(access Access) (*Endpoint, error) {
	dir, err := os.MkdirTemp(l.Dir, "access-")
	if err != nil {
		return nil, err
	}
	e := &Endpoint{Access: access, Kubeconfig: filepath.Join(dir, "kubeconfig"), lab: l}
	return e, access.writeKubeconfig(e.Kubeconfig, "lab")
}

// Kubectl returns a kubectl command for this endpoint.
func (e *Endpoint) Kubectl(args ...string) *exec.Cmd {
	cmd := e.lab.Command(e.lab.Bin("kubectl"), args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+e.Kubeconfig, "KUBECACHEDIR="+filepath.Dir(e.Kubeconfig), "KUBERC=off")
	return cmd
}

// apiServer is what kcp and kube-apiserver have in common: a port, a token for the administrator, and a
// certificate that the server signs for itself at its first start.
type apiServer struct {
	dir, port, url, token string
}

func (l *Lab) newAPIServer(name, adminGroup string) (*apiServer, error) {
	dir, err := os.MkdirTemp(l.Dir, name+"-")
	if err != nil {
		return nil, err
	}
	port, err := l.FreePort()
	if err != nil {
		return nil, err
	}
	s := &apiServer{dir: dir, port: port, url: "https://" + l.Host + ":" + port, token: rand.Text()}
	return s, os.WriteFile(s.tokenFile(), []byte(s.token+",admin,admin,"+adminGroup+"\n"), 0o600)
}

func (s *apiServer) tokenFile() string { return filepath.Join(s.dir, "tokens.csv") }
func (s *apiServer) certFile() string  { return filepath.Join(s.dir, "apiserver.crt") }

func (s *apiServer) access() (Access, error) {
	ca, err := os.ReadFile(s.certFile())
	return Access{URL: s.url, CA: ca, Token: s.token}, err
}

// answers returns a check that a GET of each path succeeds.
func (s *apiServer) answers(paths ...string) func() error {
	return func() error {
		access, err := s.access()
		for _, path := range paths {
			if err == nil {
				err = access.Probe(path)
			}
		}
		return err
	}
}

// Probe returns an error unless a GET of the path, sent as it is, succeeds.
func (a Access) Probe(path string) error {
	config := a.Config()
	config.Timeout = 10 * time.Second
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	body, err := open(client, a.URL+path)
	if err != nil {
		return err
	}
	return body.Close()
}

// open returns the body of a successful GET.
func open(client *http.Client, url string) (io.ReadCloser, error) {
	resp, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return resp.Body, nil
}

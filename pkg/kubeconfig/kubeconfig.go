// Package kubeconfig makes the files and the variables that point a program in a Pod at a kcp workspace.
//
// They stand where the kubelet would have put the cluster's own, so in-cluster configuration finds them
// with no change to the program. The package talks to no server, and equal input gives equal bytes.
package kubeconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// MountPath is where Kubernetes clients look for a Pod's credentials.
const MountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

const kubeconfigKey = "kubeconfig"

// Endpoint says how Pods reach a workspace.
type Endpoint struct {
	// URL is the workspace's, such as https://kcp.example:6443/clusters/root:shop.
	URL string
	// CA holds the PEM certificates that verify the server. Without any, the image's own roots do.
	CA []byte
	// ServerName is the name in the server's certificate, where that is not the URL's host. Only the
	// kubeconfig can carry it: in-cluster configuration has no such setting.
	ServerName string
}

// Files returns the contents of MountPath by file name: token, ca.crt, namespace and kubeconfig.
// The kubeconfig refers to the token and the CA by path, so it stays the same when they are renewed.
func (e Endpoint) Files(namespace, token string) (map[string][]byte, error) {
	if _, _, err := e.Address(); err != nil {
		return nil, err
	}
	if bytes.Contains(e.CA, []byte("PRIVATE KEY-----")) {
		return nil, errors.New("the CA holds a private key, which every Pod could read: give only certificates")
	}
	return map[string][]byte{
		corev1.ServiceAccountTokenKey:     []byte(token),
		corev1.ServiceAccountRootCAKey:    append([]byte{}, e.CA...),
		corev1.ServiceAccountNamespaceKey: []byte(namespace),
		kubeconfigKey:                     e.kubeconfig(namespace),
	}, nil
}

// Env returns a replacement for each variable by which the kubelet names the cluster's API server.
func (e Endpoint) Env() ([]corev1.EnvVar, error) {
	host, port, err := e.Address()
	if err != nil {
		return nil, err
	}
	link := "tcp://" + net.JoinHostPort(host, port)
	// The names say 443 whatever the port, or they would not hide the kubelet's.
	return []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: host},
		{Name: "KUBERNETES_SERVICE_PORT", Value: port},
		{Name: "KUBERNETES_SERVICE_PORT_HTTPS", Value: port},
		{Name: "KUBERNETES_PORT", Value: link},
		{Name: "KUBERNETES_PORT_443_TCP", Value: link},
		{Name: "KUBERNETES_PORT_443_TCP_PROTO", Value: "tcp"},
		{Name: "KUBERNETES_PORT_443_TCP_PORT", Value: port},
		{Name: "KUBERNETES_PORT_443_TCP_ADDR", Value: host},
	}, nil
}

// KubeconfigEnv returns $KUBECONFIG, naming the kubeconfig under MountPath. It is apart from Env because
// several clients stop re-reading their token once it is set.
func KubeconfigEnv() corev1.EnvVar {
	return corev1.EnvVar{Name: "KUBECONFIG", Value: MountPath + "/" + kubeconfigKey}
}

// Address returns the server's host and port. No error repeats the URL before it is known to hold no credential.
func (e Endpoint) Address() (host, port string, err error) {
	const remedy = "write it as https://HOST[:PORT][/PATH]"
	u, err := url.Parse(e.URL)
	switch {
	case err != nil:
		return "", "", fmt.Errorf("the server URL is malformed: %s", remedy)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return "", "", fmt.Errorf("the server URL has a user, a query or a fragment: %s", remedy)
	case u.Scheme != "https" || u.Hostname() == "":
		return "", "", fmt.Errorf("the server URL %q names no HTTPS host, which clients in Pods need: %s", e.URL, remedy)
	}
	number, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	if err != nil || number == 0 {
		return "", "", fmt.Errorf("the server URL %q has a port out of range: use one from 1 to 65535", e.URL)
	}
	return u.Hostname(), strconv.FormatUint(number, 10), nil
}

// kubeconfig is written without a YAML library, whose upgrades could change the bytes. Values are always
// quoted, since clients differ on whether a namespace such as "on" or "1e3" is text.
func (e Endpoint) kubeconfig(namespace string) []byte {
	cluster := fmt.Sprintf("server: %q", e.URL)
	if len(e.CA) > 0 {
		cluster += "\n    certificate-authority: " + MountPath + "/" + corev1.ServiceAccountRootCAKey
	}
	if e.ServerName != "" {
		cluster += fmt.Sprintf("\n    tls-server-name: %q", e.ServerName)
	}
	return fmt.Appendf(nil, kubeconfigFormat, cluster, MountPath+"/"+corev1.ServiceAccountTokenKey, namespace)
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
clusters:
- name: kcp
  cluster:
    %s
users:
- name: kcp
  user:
    tokenFile: %s
contexts:
- name: kcp
  context:
    cluster: kcp
    user: kcp
    namespace: %q
current-context: kcp
`

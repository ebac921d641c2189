package kubeconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

func ExampleEndpoint_Files() {
	endpoint := kubeconfig.Endpoint{URL: "https://10.0.0.1:6443/clusters/root:shop", CA: []byte("PEM"), ServerName: "kcp.example"}
	files, err := endpoint.Files("shop", "t0ken")
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d files: %q %q %q\n%s", len(files), files["token"], files["ca.crt"], files["namespace"], files["kubeconfig"])
	// Output:
	// 4 files: "t0ken" "PEM" "shop"
	// apiVersion: v1
	// kind: Config
	// clusters:
	// - name: kcp
	//   cluster:
	//     server: "https://10.0.0.1:6443/clusters/root:shop"
	//     certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
	//     tls-server-name: "kcp.example"
	// users:
	// - name: kcp
	//   user:
	//     tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
	// contexts:
	// - name: kcp
	//   context:
	//     cluster: kcp
	//     user: kcp
	//     namespace: "shop"
	// current-context: kcp
}

func ExampleEndpoint_Env() {
	env, err := kubeconfig.Endpoint{URL: "https://[fd00::1]:6443/clusters/root"}.Env()
	if err != nil {
		panic(err)
	}
	for _, v := range append(env, kubeconfig.KubeconfigEnv()) {
		fmt.Println(v.Name + "=" + v.Value)
	}
	// Output:
	// KUBERNETES_SERVICE_HOST=fd00::1
	// KUBERNETES_SERVICE_PORT=6443
	// KUBERNETES_SERVICE_PORT_HTTPS=6443
	// KUBERNETES_PORT=tcp://[fd00::1]:6443
	// KUBERNETES_PORT_443_TCP=tcp://[fd00::1]:6443
	// KUBERNETES_PORT_443_TCP_PROTO=tcp
	// KUBERNETES_PORT_443_TCP_PORT=6443
	// KUBERNETES_PORT_443_TCP_ADDR=fd00::1
	// KUBECONFIG=/var/run/secrets/kubernetes.io/serviceaccount/kubeconfig
}

func TestDefaultPort(t *testing.T) {
	env, err := kubeconfig.Endpoint{URL: "https://kcp.example/clusters/root"}.Env()
	if err != nil || env[1].Value != "443" || env[3].Value != "tcp://kcp.example:443" {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestClientsReadTextAsText(t *testing.T) {
	const server = "https://kcp.example/clusters/root"
	for _, text := range []string{"shop", "on", "null", "123", "1e3", "0x10", "2026-01-01", "a\n: \"b"} {
		files, err := kubeconfig.Endpoint{URL: server, ServerName: text}.Files(text, "t0ken")
		if err != nil {
			t.Fatal(err)
		}
		config, err := clientcmd.Load(files["kubeconfig"])
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		context := config.Contexts[config.CurrentContext]
		cluster := config.Clusters[context.Cluster]
		// With no CA, naming the empty ca.crt would make clients fail.
		got := []string{context.Namespace, cluster.TLSServerName, cluster.Server, cluster.CertificateAuthority}
		if diff := cmp.Diff([]string{text, text, server, ""}, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadURLs(t *testing.T) {
	for url, want := range map[string]string{
		"":                                  "no HTTPS host",
		"kcp.example:6443":                  "no HTTPS host",
		"http://kcp.example":                "no HTTPS host",
		"https://:6443":                     "no HTTPS host",
		"https://kcp.example:0":             "port out of range",
		"https://kcp.example:65536":         "port out of range",
		"https://ann:hunter2@kcp.example":   "has a user",
		"https://kcp.example?key=hunter2":   "a query",
		"https://ann:hunter2@kcp.example:x": "malformed",
	} {
		_, envErr := kubeconfig.Endpoint{URL: url}.Env()
		_, filesErr := kubeconfig.Endpoint{URL: url}.Files("shop", "t0ken")
		for _, err := range []error{envErr, filesErr} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %q and no password", url, err, want)
			}
		}
	}
}

func TestPrivateKeyInCAIsRefused(t *testing.T) {
	endpoint := kubeconfig.Endpoint{URL: "https://kcp.example", CA: []byte("-----BEGIN EC PRIVATE KEY-----\n")}
	if _, err := endpoint.Files("shop", "t0ken"); err == nil {
		t.Error("the key would reach the Pods")
	}
}

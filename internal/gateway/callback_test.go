package gateway

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"
)

func TestCallback(t *testing.T) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("gateway.example", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	serving, err := tls.X509KeyPair(cert, key)
	if err != nil {
		t.Fatal(err)
	}
	for options, want := range map[WebhookOptions]string{
		{}:                               `"" <nil>`,
		{Listen: "gateway.example:9443"}: `"https://gateway.example:9443" <nil>`,
		{Listen: ":9443", URL: "https://gateway.example/"}: `"https://gateway.example" <nil>`,
		{URL: "https://gateway.example"}:                   "add --webhook-listen",
		{Listen: ":9443"}:                                  "add --webhook-url",
		{Listen: "0.0.0.0:9443"}:                           "add --webhook-url",
		{Listen: ":9443", URL: "http://gateway.example"}:   "must start with https://",
		{Listen: ":9443", URL: "https://gateway.example?"}: "no user, query or fragment",
		{Listen: ":9443", URL: "https://other.example"}:    "kcp would refuse the gateway's certificate",
		{Listen: "other.example:9443", CAFile: "missing"}:  "--webhook-ca-file",
	} {
		callback, err := options.callback(&serving)
		if got := fmt.Sprintf("%q %v", callback.URL, err); !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", options, got, want)
		}
		if err == nil && callback.URL != "" && string(callback.CA) != string(cert) {
			t.Errorf("%+v: the CA is not the serving certificate's chain", options)
		}
	}
}

package credentials

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

func TestExpiry(t *testing.T) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("agent", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	chain, _ := certutil.ParseCertsPEM(certificate)
	token, dir := "a."+base64.RawURLEncoding.EncodeToString([]byte(`{"iat": 1, "exp": 2000}`))+".c", t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write("token", token+"\n")
	write("cert", string(certificate))
	write("key", string(key))
	for user, want := range map[string]time.Time{
		"token: " + token:  time.Unix(2000, 0),
		"tokenFile: token": time.Unix(2000, 0),
		"client-certificate: cert, client-key: key, token: " + token: chain[0].NotAfter,
		"token: opaque":      {},
		"tokenFile: missing": {},
	} {
		file := write("kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, clusters: [{name: c, cluster: {server: "https://kcp.example"}}],
  users: [{name: u, user: {%s}}], contexts: [{name: chosen, context: {cluster: c, user: u}}]}`, user))
		if got := Expiry(file, "chosen"); !got.Equal(want) {
			t.Errorf("%s: got %s, want %s", user, got, want)
		}
	}
}

package connect

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"
)

func TestConfirmPath(t *testing.T) {
	paths := map[string]string{"root": "root", "teams1": "root:teams", "shop1": "root:teams:shop", "rival1": "root:rival"}
	kcp := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Split(strings.TrimPrefix(r.URL.Path, "/clusters/proxy"), "/")[2]
		if paths[name] == "" {
			t.Errorf("%s was asked, which only a mount could answer", r.URL.Path)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"metadata": {"annotations": {"kcp.io/path": %q}}}`, paths[name])
	}))
	defer kcp.Close()
	for _, c := range []struct {
		path, claims string
		confirmed    bool
	}{
		{"shop1", "shop1", true},
		{"root:teams:shop", "shop1", true},
		{"teams1:shop", "shop1", true},
		{"root:rival:mount", "shop1", false},
		{"root:rival:mount", "root", false},
		{"rival1:shop", "shop1", false},
		{"root:rival:mount", "root:rival:mount", false},
	} {
		server := &Server{Config: &rest.Config{Host: kcp.URL + "/clusters/proxy/clusters/" + c.path}, HTTP: kcp.Client()}
		if err := server.ConfirmPath(t.Context(), server.Path(), logicalcluster.Name(c.claims)); (err == nil) != c.confirmed {
			t.Errorf("%s, which claims to be %s: %v", c.path, c.claims, err)
		}
	}
}

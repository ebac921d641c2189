package gateway

import (
	"net/http"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// certificateRefuser tells a caller who has only a client certificate why kcp would not know them.
type certificateRefuser struct{ next http.Handler }

func (h certificateRefuser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		h.next.ServeHTTP(w, r)
		return
	}
	// kubectl starts with discovery, where it shows a server's words only if they are plain text, and never for a 401.
	http.Error(w, "the gateway cannot pass a client certificate on to kcp: use a token, such as one from kubectl create token", http.StatusForbidden)
}

// bearerSpeller writes the scheme of a token as kcp needs it to find the token's workspace. The Python client sends "bearer".
type bearerSpeller struct{ next http.Handler }

func (h bearerSpeller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	h.next.ServeHTTP(w, r)
}

var limitRangePath = regexp.MustCompile(`^(?:/clusters/[^/]+)?/api/v1/(?:namespaces/[^/]+/)?limitranges(?:/|$)`)

// tableless asks for LimitRanges as they are, since kcp fails to make a table of them. kubectl then makes its own.
type tableless struct{ next http.Handler }

func (h tableless) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.Header.Get("Accept"), "as=Table") && limitRangePath.MatchString(r.URL.Path) {
		r.Header.Set("Accept", runtime.ContentTypeJSON)
	}
	h.next.ServeHTTP(w, r)
}

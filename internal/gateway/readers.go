package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// limits are those of one workspace's readers. An answer that is not being read takes up to 4 MiB here, and a list also keeps
// one of the places that kcp has for the requests of all workspaces.
type limits struct {
	// lists is how many may be under way. A further one waits for its turn, for listPatience at most.
	lists        int
	listPatience time.Duration
	// A reader is behind once it has kept a write waiting for behindAfter, and is cut off at stalledAfter. If the workspace
	// has as many as behind already, it is cut off at once.
	behind                    int
	behindAfter, stalledAfter time.Duration
}

var readerLimits = limits{lists: 8, listPatience: 20 * time.Second, behind: 32, behindAfter: 2 * time.Second, stalledAfter: 15 * time.Second}

var (
	workspacePrefix = regexp.MustCompile(`^(?:/services/.+?)?/clusters/[^/]+`)
	listPath        = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+/(?:namespaces/[^/]+/)?[^/]+/*$|^/openapi/v2$`)
)

// readers keeps the clients of one workspace from holding up those of others, by reading slowly or not at all.
type readers struct {
	next          http.Handler
	limits        limits
	lists, behind *allowances
}

func newReaders(next http.Handler, l limits) readers {
	return readers{next, l, newAllowances(l.lists), newAllowances(l.behind)}
}

func (h readers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A log may wait in a pager for hours. Such streams cost kcp nothing, and have limits of their own.
	if a := addressOf(r); (podStreams{}).takes(r, a) || (proxies{}).takes(r, a) {
		h.next.ServeHTTP(w, r)
		return
	}
	workspace := cmp.Or(workspacePrefix.FindString(r.URL.Path), workspaceOfToken(r))
	answer := &watchedAnswer{ResponseWriter: w, limits: h.limits, behind: h.behind, workspace: workspace, refused: func() {}}
	if isList(r) {
		ctx, cancel := context.WithTimeout(r.Context(), h.limits.listPatience)
		defer cancel()
		if !h.lists.await(ctx, workspace) {
			tunnel.Refuse(w, apierrors.NewTooManyRequests(fmt.Sprintf(
				"this workspace has %d lists under way, which is its share of the gateway: try again, and look for clients that have stopped reading", h.limits.lists), 1))
			return
		}
		// Anyone can name a workspace in a request. So a refusal gives the place back before it is read.
		answer.refused = sync.OnceFunc(func() { h.lists.give(workspace) })
		defer answer.refused()
	}
	h.next.ServeHTTP(answer, r)
}

func isList(r *http.Request) bool {
	values, watch := r.URL.Query()["watch"], false
	_ = runtime.Convert_Slice_string_To_bool(&values, &watch, nil) // It takes any value.
	return r.Method == http.MethodGet && !watch && listPath.MatchString(workspacePrefix.ReplaceAllString(r.URL.Path, ""))
}

// workspaceOfToken returns the prefix that kcp adds for a ServiceAccount's token. It is kcp that checks the signature.
func workspaceOfToken(r *http.Request) string {
	parts := strings.Split(r.Header.Get("Authorization"), ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct {
		Bound struct {
			Cluster string `json:"clusterName"`
		} `json:"kubernetes.io"`
		Legacy string `json:"kubernetes.io/serviceaccount/clusterName"`
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1]) // kcp refuses a malformed token.
	_ = json.Unmarshal(payload, &claims)
	return "/clusters/" + cmp.Or(claims.Bound.Cluster, claims.Legacy)
}

package tunnel

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"time"
)

// CallPath is where, inside a tunnel, the gateway posts kcp's calls of webhooks. HeaderTail says which is meant.
const (
	CallPath   = "/webhook"
	HeaderTail = "Kcp-Syncer-Webhook"
)

const (
	// MaxCalls is how many a tunnel carries at a time, besides its MaxStreams.
	MaxCalls = 64
	// MaxReview bounds a call's body and that of its answer. A conversion takes a whole list in one.
	MaxReview = 32 << 20
	// longestCall is the most that Kubernetes waits for a webhook.
	longestCall = 30 * time.Second
)

// TimeoutOf returns how long kcp waits for the answer to a call.
func TimeoutOf(r *http.Request) time.Duration {
	if timeout, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil && timeout > 0 {
		return min(timeout, longestCall)
	}
	return longestCall
}

// PatienceOf returns how long a call may wait for an agent that is starting or dialling again. It leaves time to
// tell kcp what is away.
func PatienceOf(r *http.Request) time.Duration { return min(TimeoutOf(r)/2, 3*time.Second) }

// RefuseCall answers a call that no webhook may get. kcp passes on the words of a 403 and of a 502 if they are plain
// text, and replaces those of a 404, 413, 429 or 503.
func RefuseCall(w http.ResponseWriter, format string, values ...any) {
	http.Error(w, fmt.Sprintf(format, values...), http.StatusForbidden)
}

// FailCall answers a call that did not get to its webhook, or back.
func FailCall(w http.ResponseWriter, format string, values ...any) {
	http.Error(w, fmt.Sprintf(format, values...), http.StatusBadGateway)
}

// PassCall sends a call on and its answer back, each with no header but those that say what the body is. If there is
// no answer, it writes nothing and returns the cause.
func PassCall(w http.ResponseWriter, r *http.Request, transport http.RoundTripper, direct func(*http.Request)) (failure error) {
	proxy := Proxy(transport, func(p *httputil.ProxyRequest) {
		p.Out.Header, p.Out.Host = only(p.Out.Header, "Accept", "Content-Type"), ""
		direct(p.Out)
	}, nil)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.ContentLength > MaxReview {
			return fmt.Errorf("the answer has more than %d MiB", MaxReview>>20)
		}
		answer.Header, answer.Body = only(answer.Header, "Content-Type", "Content-Length"), http.MaxBytesReader(nil, answer.Body, MaxReview)
		return nil
	}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err }
	proxy.ServeHTTP(w, r)
	return failure
}

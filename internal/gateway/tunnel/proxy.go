package tunnel

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Quiet is for net/http's own logs, which have a line for each caller that hangs up.
var Quiet = log.New(io.Discard, "", 0)

// Proxy returns a proxy that passes streams and upgrades on, and answers a failure with what explain makes of it.
func Proxy(transport http.RoundTripper, rewrite func(*httputil.ProxyRequest), explain func(error) error) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: transport, Rewrite: rewrite, BufferPool: buffers{}, ErrorLog: Quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { Refuse(w, explain(err)) },
	}
}

// To is the rewrite of a Proxy that sends each request to one address, with the headers that a function picks.
func To(address *url.URL, header func(http.Header) http.Header) func(*httputil.ProxyRequest) {
	return func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host, p.Out.Header = address, "", header(p.Out.Header)
	}
}

const bufferSize = 128 << 10

var pool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

type buffers struct{}

func (buffers) Get() []byte  { return pool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(b []byte) { pool.Put((*[bufferSize]byte)(b)) }

// Refusal returns an error that Refuse sends with that code.
func Refusal(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

// Refuse answers with an error as Kubernetes would, so that kubectl prints it.
func Refuse(w http.ResponseWriter, err error) {
	status := apierrors.NewServiceUnavailable(err.Error()).Status()
	if known := apierrors.APIStatus(nil); errors.As(err, &known) {
		status = known.Status()
	}
	status.APIVersion, status.Kind = "v1", "Status"
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	Answer(w, int(status.Code), status)
}

// Slots bounds how many of something there are at a time.
type Slots chan struct{}

// Take reports whether a slot was free. If so, Give must follow.
func (s Slots) Take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Await is Take, and waits for a slot until the context ends.
func (s Slots) Await(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Give frees a slot.
func (s Slots) Give() { <-s }

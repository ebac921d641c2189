package tunnel

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// Replica is one process of a gateway.
type Replica struct {
	ID string
	// Count is how many there are behind the gateway's address.
	Count int

	// callback is set at the agent's end only.
	callback webhook.Gateway
}

// Tunnel is the gateway's end.
type Tunnel struct {
	// Transport sends requests to the agent.
	Transport http.RoundTripper
	// Streams are those to Pods, which cannot use up the Calls of webhooks.
	Streams, Calls Slots
	session        *yamux.Session
}

// Greet says who the replica is. It reports whether the agent lacks a tunnel to it, and else has answered.
func (r Replica) Greet(w http.ResponseWriter, req *http.Request) bool {
	w.Header().Set(headerReplica, r.ID)
	w.Header().Set(headerReplicas, strconv.Itoa(r.Count))
	if slices.Contains(req.Header.Values(headerKnown), r.ID) {
		Refuse(w, Refusal(http.StatusConflict, metav1.StatusReasonAlreadyExists, "this replica has a tunnel already"))
		return false
	}
	return true
}

// Accept opens the tunnel that an agent has dialled, for as long as the context lasts. It answers a failure itself.
func Accept(ctx context.Context, w http.ResponseWriter, req *http.Request) (*Tunnel, error) {
	if !httpguts.HeaderValuesContainsToken(req.Header.Values("Sec-Websocket-Protocol"), Protocol) {
		err := apierrors.NewBadRequest("the gateway speaks " + Protocol + ", and the agent does not: run one release of both")
		Refuse(w, err)
		return nil, err
	}
	ws, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{Protocol}})
	if err != nil {
		return nil, err
	}
	session, err := yamux.Client(websocket.NetConn(ctx, ws, websocket.MessageBinary), multiplexing(gatewayResets))
	if err != nil {
		return nil, errors.Join(err, ws.CloseNow())
	}
	open := func(context.Context, string, string) (net.Conn, error) { return session.Open() }
	return &Tunnel{session: session, Streams: make(Slots, MaxStreams), Calls: make(Slots, MaxCalls), Transport: transports{
		bulk:  &http.Transport{DialContext: open, DisableCompression: true, DisableKeepAlives: true, ReadBufferSize: bufferSize},
		brief: &http.Transport{DialContext: open, DisableCompression: true, IdleConnTimeout: idleStream},
	}}, nil
}

// idleStream is how long a stream is kept for the next brief request.
const idleStream = 10 * time.Second

// transports gives each request to a Pod a stream of its own, with a large buffer. All other requests are brief and reuse their
// streams, since each write upstream waits for one or two of them.
type transports struct{ bulk, brief http.RoundTripper }

func (t transports) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, "/pods/") || strings.HasPrefix(r.URL.Path, "/proxy/") {
		return t.bulk.RoundTrip(r)
	}
	return t.brief.RoundTrip(r)
}

// Closed is closed when the tunnel is.
func (t *Tunnel) Closed() <-chan struct{} { return t.session.CloseChan() }

// Close ends the tunnel and its streams.
func (t *Tunnel) Close() { _ = t.session.Close() }

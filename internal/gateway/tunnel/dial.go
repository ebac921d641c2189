package tunnel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	dialTimeout  = 10 * time.Second
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// lookAgain is how often an agent that has all its tunnels dials anyway, to learn of added replicas.
	lookAgain = 30 * time.Second
)

// Dialer is the agent's end, for one workspace.
type Dialer struct {
	Gateway           string
	Workspace, Target string
	// Client returns one that trusts the gateway and sends the agent's present kcp token.
	Client func() (*http.Client, error)
	// Handler answers the gateway's requests.
	Handler http.Handler
	// Callbacks hears what the replicas say of webhooks.
	Callbacks *Callbacks
	// Failed is told why a tunnel could not be opened.
	Failed func(error)
}

// Run keeps a tunnel open to each of the gateway's replicas, until the context ends.
func (d *Dialer) Run(ctx context.Context) {
	// Of the replicas that have a tunnel, those that are shutting down do not count.
	open, staying := map[string]bool{}, map[string]bool{}
	closed, leaving := make(chan string), make(chan string)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		replica, session, err := d.dial(ctx, slices.Collect(maps.Keys(open)))
		switch {
		case err != nil && ctx.Err() == nil:
			d.Failed(fmt.Errorf("gateway %s: %w", d.Gateway, err))
		case session != nil:
			klog.FromContext(ctx).Info("Tunnel open", "gateway", d.Gateway, "replica", replica.ID)
			open[replica.ID], staying[replica.ID], pause = true, true, firstPause
			d.Callbacks.Set(replica.ID, &replica.callback)
			go d.serve(ctx, session, replica.ID, closed, leaving)
		}
		next := pause
		if err == nil && len(staying) >= replica.Count {
			next = lookAgain
		}
		select {
		case <-ctx.Done():
			return
		case id := <-closed:
			klog.FromContext(ctx).Info("Tunnel closed", "gateway", d.Gateway, "replica", id)
			delete(open, id)
			delete(staying, id)
			d.Callbacks.Set(id, nil)
			pause = firstPause
			time.Sleep(wait.Jitter(firstPause, 4)) // All agents of a replica lose it at once.
		case id := <-leaving:
			delete(staying, id)
			pause = firstPause
			time.Sleep(wait.Jitter(firstPause, 4))
		case <-time.After(wait.Jitter(next, 0.3)):
		}
	}
}

func (d *Dialer) serve(ctx context.Context, session *yamux.Session, id string, closed, leaving chan<- string) {
	server := &http.Server{Handler: d.Callbacks.hear(id, hearLeaving(id, leaving, d.Handler)), ReadHeaderTimeout: dialTimeout, ErrorLog: Quiet}
	_ = server.Serve(session) // It returns when the tunnel has broken, and the log says that.
	_ = server.Close()
	select {
	case closed <- id:
	case <-ctx.Done():
	}
}

// dial returns no session, and no error, if it has reached a replica that is known.
func (d *Dialer) dial(ctx context.Context, known []string) (replica Replica, _ *yamux.Session, _ error) {
	client, err := d.Client()
	if err != nil {
		return replica, nil, err
	}
	address, err := url.JoinPath(d.Gateway, Path)
	if err != nil {
		return replica, nil, err
	}
	address += "?" + url.Values{"workspace": {d.Workspace}, "target": {d.Target}}.Encode()
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	wire, through := &cork{transport: client.Transport}, *client
	through.Transport = wire
	//nolint:bodyclose // The library closes it.
	ws, answer, err := websocket.Dial(dialing, address, &websocket.DialOptions{
		HTTPClient: &through, Subprotocols: []string{Protocol}, HTTPHeader: http.Header{headerKnown: known},
	})
	if answer == nil {
		return replica, nil, fmt.Errorf("cannot reach it: %w: check --gateway and --gateway-ca-file", rootCause(err))
	}
	replica.ID, replica.callback = answer.Header.Get(headerReplica), callbackIn(answer.Header)
	replica.Count, _ = strconv.Atoi(answer.Header.Get(headerReplicas))
	switch {
	case err == nil:
		session, err := yamux.Server(corked{websocket.NetConn(ctx, ws, websocket.MessageBinary), wire}, multiplexing(agentResets))
		return replica, session, err
	case answer.StatusCode == http.StatusConflict:
		return replica, nil, nil
	case replica.ID == "":
		return replica, nil, fmt.Errorf("it answers %s, and is no gateway: check --gateway", answer.Status)
	}
	var status metav1.Status
	_ = json.NewDecoder(answer.Body).Decode(&status)
	return replica, nil, fmt.Errorf("it refuses the tunnel (%s): %s", answer.Status, status.Message)
}

// rootCause leaves out ports and addresses that differ from one attempt to the next.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// ShutdownOptions say how a replica ends. Both times count from the signal.
type ShutdownOptions struct {
	// Delay is how long it still takes new connections, so that load balancers can notice.
	Delay time.Duration
	// Timeout is how long requests and streams may go on.
	Timeout time.Duration
}

// departure lets a server end without dropping a request.
type departure struct {
	next http.Handler
	// serving ends at the signal.
	serving context.Context
	// upgraded counts the streams, such as terminals and forwarded ports, for which the server itself does not wait.
	upgraded sync.WaitGroup
}

func (d *departure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch leaving := d.serving.Err() != nil; {
	case r.URL.Path == tunnel.Path: // Tunnels last for as long as anything else does.
	case r.Header.Get("Upgrade") != "":
		d.upgraded.Add(1)
		defer d.upgraded.Done()
	case leaving && r.URL.Path == tunnel.HealthPath:
		http.Error(w, "this replica is shutting down", http.StatusServiceUnavailable)
		return
	case leaving:
		// A client that is told so with an answer moves on safely. Closing its idle connection could cut its next request off.
		w.Header().Set("Connection", "close")
	}
	d.next.ServeHTTP(w, r)
}

// finish returns when the server has nothing left to do, or its time is over.
func (d *departure) finish(server *http.Server, o ShutdownOptions) {
	defer server.Close()
	grace, end := context.WithTimeout(context.WithoutCancel(d.serving), o.Timeout)
	defer end()
	time.Sleep(min(o.Delay, o.Timeout))
	if server.Shutdown(grace) == nil {
		go func() {
			d.upgraded.Wait()
			end()
		}()
	}
	<-grace.Done()
}

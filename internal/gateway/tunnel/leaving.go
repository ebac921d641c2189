package tunnel

import (
	"context"
	"net/http"
)

// leavingPath is where, inside a tunnel, a replica says that it is shutting down.
const leavingPath = "/leaving"

// AnnounceLeaving has the agent look for this replica's successor now. The tunnel stays open, for the streams and calls that remain.
func (t *Tunnel) AnnounceLeaving(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return t.Ask(ctx, http.MethodPut, agentURL(leavingPath, ""), nil, nil)
}

// hearLeaving sends a replica's ID when that replica announces its leaving, and passes other requests on.
func hearLeaving(replica string, leaving chan<- string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != leavingPath {
			next.ServeHTTP(w, r)
			return
		}
		select {
		case leaving <- replica:
		case <-r.Context().Done():
		}
	})
}

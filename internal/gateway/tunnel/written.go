package tunnel

import (
	"context"
	"net/http"
	"time"
)

// WrittenPattern is where an agent answers once it has acted on a version of a webhook configuration.
const WrittenPattern = "GET /webhook-written/{resource}/{name}/{version}"

// TwinPatience bounds the wait for that.
const TwinPatience = 3 * time.Second

// Written is what WrittenPattern matches.
type Written struct{ Resource, Name, Version string }

// WrittenOf reads a request that has matched it.
func WrittenOf(r *http.Request) Written {
	return Written{r.PathValue("resource"), r.PathValue("name"), r.PathValue("version")}
}

// AwaitTwin has no error, since the write has been made whatever the agent says.
func (t *Tunnel) AwaitTwin(ctx context.Context, w Written) {
	ctx, cancel := context.WithTimeout(ctx, TwinPatience)
	defer cancel()
	if !t.Calls.Await(ctx) {
		return
	}
	defer t.Calls.Give()
	address := agentURL("/webhook-written", "").JoinPath(w.Resource, w.Name, w.Version)
	if answer, err := t.Transport.RoundTrip((&http.Request{URL: address, Header: http.Header{}}).WithContext(ctx)); err == nil {
		_ = answer.Body.Close()
	}
}

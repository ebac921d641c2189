package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// A callback is the URL and the CA with which kcp sends its webhook calls to the gateway. A replica announces its callback in
// a header when the tunnel opens, and at a path inside the tunnel when it changes. Released agents know these two names.
const (
	headerCallback = "Kcp-Syncer-Webhook-Offer"
	callbackPath   = "/webhook-offer"
	callbackLimit  = 1 << 20
)

// SetCallback adds a callback to the answer that Accept will give.
func SetCallback(w http.ResponseWriter, callback webhook.Gateway) {
	if callback.URL != "" {
		text, _ := json.Marshal(callback) // It has plain values only.
		w.Header().Set(headerCallback, string(text))
	}
}

func callbackIn(header http.Header) (callback webhook.Gateway) {
	_ = json.Unmarshal([]byte(header.Get(headerCallback)), &callback) // No header, no callback.
	return callback
}

// UpdateCallback replaces the callback with which the tunnel opened.
func (t *Tunnel) UpdateCallback(ctx context.Context, callback webhook.Gateway) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	text, _ := json.Marshal(callback) // It has plain values only.
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://agent"+callbackPath, bytes.NewReader(text))
	if err != nil {
		return err
	}
	answer, err := t.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return answer.Body.Close()
}

// CallbackState is what an agent has heard from the gateway.
type CallbackState struct {
	webhook.Gateway
	// Known is false until a tunnel has been open. Connected says that one is now; without one, the last callback stands.
	Known, Connected bool
}

// Callbacks gathers the callbacks of all replicas. They differ while a certificate or a flag is being changed, and kcp may
// reach any replica, so it must trust them all. The zero value has heard nothing.
type Callbacks struct {
	Changes watch.Listeners[CallbackState]

	mu        sync.Mutex
	byReplica map[string]webhook.Gateway
	merged    CallbackState
}

// Get returns the present state.
func (o *Callbacks) Get() CallbackState {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.merged
}

// Set takes a replica's callback, or nil when its tunnel has closed.
func (o *Callbacks) Set(replica string, callback *webhook.Gateway) {
	o.mu.Lock()
	if o.byReplica == nil {
		o.byReplica = map[string]webhook.Gateway{}
	}
	if delete(o.byReplica, replica); callback != nil {
		o.byReplica[replica] = *callback
	}
	if o.merged.Connected = len(o.byReplica) > 0; o.merged.Connected {
		o.merged.Known, o.merged.Gateway = true, merge(slices.Collect(maps.Values(o.byReplica)))
	}
	merged := o.merged
	o.mu.Unlock()
	o.Changes.Notify(merged)
}

func merge(callbacks []webhook.Gateway) (merged webhook.Gateway) {
	slices.SortFunc(callbacks, func(a, b webhook.Gateway) int { return cmp.Or(cmp.Compare(a.URL, b.URL), bytes.Compare(a.CA, b.CA)) })
	for _, callback := range callbacks {
		if merged.URL = cmp.Or(merged.URL, callback.URL); !bytes.Contains(merged.CA, callback.CA) {
			merged.CA = append(merged.CA, callback.CA...)
		}
	}
	return merged
}

// hear takes a replica's new callbacks, and passes other requests on.
func (o *Callbacks) hear(replica string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var callback webhook.Gateway
		if r.URL.Path != callbackPath {
			next.ServeHTTP(w, r)
		} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, callbackLimit)).Decode(&callback); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			o.Set(replica, &callback)
		}
	})
}

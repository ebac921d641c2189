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

// A replica that passes webhook calls on says how kcp reaches it: in a header when the tunnel opens, and at a path
// inside the tunnel when that changes.
const (
	headerOffer = "Kcp-Syncer-Webhook-Offer"
	offerPath   = "/webhook-offer"
	offerLimit  = 1 << 20
)

// SetOffer adds an offer to the answer that Accept will give.
func SetOffer(w http.ResponseWriter, offer webhook.Gateway) {
	if offer.URL != "" {
		text, _ := json.Marshal(offer) // It has plain values only.
		w.Header().Set(headerOffer, string(text))
	}
}

func offerIn(header http.Header) (offer webhook.Gateway) {
	_ = json.Unmarshal([]byte(header.Get(headerOffer)), &offer) // No header, no offer.
	return offer
}

// Offer replaces the one with which the tunnel opened.
func (t *Tunnel) Offer(ctx context.Context, offer webhook.Gateway) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	text, _ := json.Marshal(offer) // It has plain values only.
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://agent"+offerPath, bytes.NewReader(text))
	if err != nil {
		return err
	}
	answer, err := t.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return answer.Body.Close()
}

// Offered is what an agent has heard from the gateway.
type Offered struct {
	webhook.Gateway
	// Known is false until a tunnel has been open. Connected says that one is now; without one, the last offer stands.
	Known, Connected bool
}

// Offers gathers those of all replicas. They differ while a certificate or a flag is being changed, and kcp may
// reach any replica, so it must trust them all. The zero value has heard nothing.
type Offers struct {
	Changes watch.Listeners[Offered]

	mu        sync.Mutex
	byReplica map[string]webhook.Gateway
	merged    Offered
}

// Get returns the present state.
func (o *Offers) Get() Offered {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.merged
}

// Set takes a replica's offer, or nil when its tunnel has closed.
func (o *Offers) Set(replica string, offer *webhook.Gateway) {
	o.mu.Lock()
	if o.byReplica == nil {
		o.byReplica = map[string]webhook.Gateway{}
	}
	if delete(o.byReplica, replica); offer != nil {
		o.byReplica[replica] = *offer
	}
	if o.merged.Connected = len(o.byReplica) > 0; o.merged.Connected {
		o.merged.Known, o.merged.Gateway = true, merge(slices.Collect(maps.Values(o.byReplica)))
	}
	merged := o.merged
	o.mu.Unlock()
	o.Changes.Notify(merged)
}

func merge(offers []webhook.Gateway) (merged webhook.Gateway) {
	slices.SortFunc(offers, func(a, b webhook.Gateway) int { return cmp.Or(cmp.Compare(a.URL, b.URL), bytes.Compare(a.CA, b.CA)) })
	for _, offer := range offers {
		if merged.URL = cmp.Or(merged.URL, offer.URL); !bytes.Contains(merged.CA, offer.CA) {
			merged.CA = append(merged.CA, offer.CA...)
		}
	}
	return merged
}

// hear takes a replica's new offers, and passes other requests on.
func (o *Offers) hear(replica string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var offer webhook.Gateway
		if r.URL.Path != offerPath {
			next.ServeHTTP(w, r)
		} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, offerLimit)).Decode(&offer); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			o.Set(replica, &offer)
		}
	})
}

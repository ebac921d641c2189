package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestReadersOutlastAnOutageAndAFlood(t *testing.T) {
	var status, reviews atomic.Int32
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reviews.Add(1)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Load()))
		_, _ = fmt.Fprintf(w, `{"status": {"allowed": %t}}`, r.Header.Get("Authorization") == "Bearer good")
	}))
	defer cluster.Close()
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: cluster.URL, QPS: -1}))
	if err != nil {
		t.Fatal(err)
	}
	readers, now := NewReaders(client, "kcp-syncer"), time.Now()
	readers.now, readers.reviews = func() time.Time { return now }, rate.NewLimiter(0, 3)

	for _, step := range []struct {
		name, header    string
		later           time.Duration
		status, reviews int32
		want            bool
	}{
		{name: "no token"},
		{name: "a token without the right", header: "Bearer weak", status: http.StatusCreated, reviews: 1},
		{name: "an unknown token in an outage", header: "Bearer good", status: http.StatusInternalServerError, reviews: 1},
		{name: "a good token", header: "Bearer good", status: http.StatusCreated, reviews: 1, want: true},
		{name: "the same again", header: "Bearer good", want: true},
		{name: "one unknown token too many", header: "Bearer other"},
		{name: "the good token in an outage", header: "Bearer good", later: recheckAfter, status: http.StatusInternalServerError, reviews: 1, want: true},
		{name: "the good token, revoked", header: "Bearer good", status: http.StatusUnauthorized, reviews: 1},
		{name: "the revoked token again", header: "Bearer good"},
	} {
		now = now.Add(step.later)
		status.Store(step.status)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil)
		request.Header.Set("Authorization", step.header)
		if got, asked := readers.Include(request), reviews.Swap(0); got != step.want || asked != step.reviews {
			t.Errorf("%s: included is %t, after %d reviews", step.name, got, asked)
		}
	}
}

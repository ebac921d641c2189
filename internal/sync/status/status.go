// Package status writes the status of an object in the cluster onto the original or the mirror that stands for it upstream.
package status

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"time"

	"golang.org/x/time/rate"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// One object's status is written this often at most, after a first burst. The last value always arrives.
const (
	statusInterval = 200 * time.Millisecond
	statusBurst    = 10
)

// Writes is what is remembered of one object's.
type Writes struct {
	limit *rate.Limiter
	// Upstream's schema may prune some of a status, and sending the same again would not help until the object has
	// arrived anew. A list follows each change of a schema.
	sent    uint64
	written time.Time
}

// memoSeed is that of the hashes which memos keep in place of longer values.
var memoSeed = maphash.MakeSeed()

func digest(status map[string]any) uint64 {
	text, _ := json.Marshal(status) // It was read from JSON.
	return maphash.Bytes(memoSeed, text)
}

// Push shows a status of an object in the cluster on the upstream one, and returns that as it then is. If it is too
// early, Push returns how long to wait. The conditions of a Pod's readiness gates go the other way.
func (w *Writes) Push(ctx context.Context, r *workspace.Resource, upstream, cluster *apply.Object, status map[string]any, m *metrics.Metrics) (*apply.Object, time.Duration, error) {
	var refused error
	if gates := translate.PendingGates(r.Kind, upstream.Content, cluster.Content); gates != nil {
		status = gates.Over(status)
		_, refused = r.Cluster.MergeByKeys(ctx, cluster.Object, gates.Patch(cluster.Content), "status")
	}
	written, pause, err := w.push(ctx, r, upstream, cluster, status, m)
	return written, pause, cmp.Or(err, workspace.Refusal(cluster.Content, refused))
}

func (w *Writes) push(ctx context.Context, r *workspace.Resource, upstream, cluster *apply.Object, status map[string]any, m *metrics.Metrics) (*apply.Object, time.Duration, error) {
	if workspace.ShowsStatus(upstream, status) || w.written.Equal(upstream.Seen) && w.sent == digest(status) {
		return upstream, 0, nil
	}
	if w.limit == nil {
		w.limit = rate.NewLimiter(rate.Every(statusInterval), statusBurst)
	}
	if !w.limit.Allow() {
		return upstream, statusInterval, nil
	}
	written, err := r.WriteStatus(ctx, upstream, status)
	if err == nil {
		w.written, w.sent = written.Seen, digest(status)
		m.Synced(metrics.Up, r.Name, cluster.Seen)
	}
	return written, 0, err
}

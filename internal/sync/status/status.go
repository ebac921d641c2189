// Package status writes the status of an object in the cluster onto the original or the mirror that stands for it upstream.
package status

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"time"

	"golang.org/x/time/rate"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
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
	// source is the cluster's part of what was sent. To send that again is to undo what someone has written upstream.
	source  uint64
	contest pace.Contest
}

// memoSeed is that of the hashes which memos keep in place of longer values.
var memoSeed = maphash.MakeSeed()

func digest(status map[string]any) uint64 {
	text, _ := json.Marshal(status) // It was read from JSON.
	return maphash.Bytes(memoSeed, text)
}

// Push shows a status of an object in the cluster on the upstream one, and returns that as it then is. If it is too
// early, Push returns how long to wait. What was written upstream stays, where the cluster has nothing to say. The conditions
// of a Pod's readiness gates go the other way.
func (w *Writes) Push(ctx context.Context, r *workspace.Resource, upstream, cluster *apply.Object, status map[string]any, m *metrics.Metrics) (*apply.Object, time.Duration, error) {
	var refused error
	if gates := translate.PendingGates(r.Kind, upstream.Content, cluster.Content); gates != nil {
		status = gates.Over(status)
		_, refused = r.Cluster.MergeByKeys(ctx, cluster.Object, gates.Patch(cluster.Content), "status")
	}
	written, pause, err := w.push(ctx, r, upstream, cluster, status, m)
	return written, pause, cmp.Or(err, workspace.Refusal(cluster.Content, refused))
}

func (w *Writes) push(ctx context.Context, r *workspace.Resource, upstream, cluster *apply.Object, source map[string]any, m *metrics.Metrics) (*apply.Object, time.Duration, error) {
	status := source
	if r.Status == nil { // Else that has merged the two.
		writers := translate.StatusWriters{Upstream: upstream.OthersStatus(), Cluster: len(cluster.OthersStatus()) > 0}
		if record := translate.ConditionsRecord(upstream.Content, source, writers); record != "" {
			recorded, err := r.Upstream.Annotate(ctx, upstream.Object, api.AnnotationConditions, record)
			if err != nil {
				return upstream, 0, err
			}
			upstream = recorded
		}
		status = translate.KeepOwnStatus(upstream.Content, source, writers)
	}
	if workspace.ShowsStatus(upstream, status) || w.written.Equal(upstream.Seen) && w.sent == digest(status) {
		return upstream, 0, nil
	}
	if pause := w.pause(digest(source)); pause > 0 {
		return upstream, pause, nil
	}
	written, err := r.UpdateStatus(ctx, upstream, status)
	if err == nil {
		w.written, w.sent, w.source = written.Seen, digest(status), digest(source)
		m.Synced(metrics.Up, r.Name, cluster.Seen)
	}
	return written, 0, err
}

// pause returns how long the next write must wait. If that is zero, the write is counted as made.
func (w *Writes) pause(source uint64) time.Duration {
	if source == w.source {
		return w.contest.Repair(time.Now())
	}
	if w.limit == nil {
		w.limit = rate.NewLimiter(rate.Every(statusInterval), statusBurst)
	}
	if !w.limit.Allow() {
		return statusInterval
	}
	return 0
}

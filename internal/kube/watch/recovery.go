package watch

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

const (
	// replayWithin is how long a server gets to replay an event.
	replayWithin = 2 * time.Second
	// proofLasts is too short for a restore from backup.
	proofLasts = 5 * time.Second
)

// Recovery takes the Stores of one server through an outage. They take turns to find out whether it is back, and then,
// at the pace of a Lobby, resume their watches if it still has its history, or else list. Without one, each just lists.
type Recovery struct {
	lobby   *pace.Lobby
	probe   func(context.Context) error
	witness atomic.Pointer[Store]
	turn    chan struct{}

	mu   sync.Mutex
	back chan struct{} // closed when the server next answers

	proving sync.Mutex
	proof   proof
}

// cut is a watch that broke off, and the witness's last state before that.
type cut struct {
	at    time.Time
	store Store
	last  *Object
}

// proof is the outcome of asking for such a state again.
type proof struct {
	began    time.Time
	version  string
	replayed bool
}

// NewRecovery returns one that resumes nothing until Witness. The probe is a cheap request. Many servers may share the Lobby.
func NewRecovery(probe func(context.Context) error, lobby *pace.Lobby) *Recovery {
	return &Recovery{lobby: lobby, probe: probe, turn: make(chan struct{}, 1), back: make(chan struct{})}
}

// Witness names a Store of one object that changes often.
func (r *Recovery) Witness(s Store) { r.witness.Store(&s) }

// note returns nil if nothing could be proved.
func (r *Recovery) note() *cut {
	if r == nil || r.witness.Load() == nil {
		return nil
	}
	store := *r.witness.Load()
	if all := store.All(); len(all) == 1 {
		return &cut{time.Now(), store, all[0]}
	}
	return nil
}

// resumes reports whether the server replays the witness's last change. One that has restarted refuses, since its cache
// begins later. One that was restored lacks it, and would take a version that it has yet to reach and stay silent.
func (r *Recovery) resumes(ctx context.Context, c *cut) (bool, error) {
	if c == nil {
		return false, nil
	}
	r.proving.Lock()
	defer r.proving.Unlock()
	if r.proof.version == c.last.ResourceVersion && r.proof.began.After(c.at) && (!r.proof.replayed || time.Since(r.proof.began) < proofLasts) {
		return r.proof.replayed, nil
	}
	version, err := strconv.ParseUint(c.last.ResourceVersion, 10, 64)
	if err != nil {
		return false, nil //nolint:nilerr // Nothing is known to come before it.
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	next := proof{began: time.Now(), version: c.last.ResourceVersion}
	options := metav1.ListOptions{ResourceVersion: strconv.FormatUint(version-1, 10), TimeoutSeconds: new(int64(replayWithin.Seconds()))}
	events, err := c.store.feeds[0].open(ctx, options)
	if err == nil {
		err = c.store.feeds[0].stream(events, func(kind apiwatch.EventType, o *Object) bool {
			next.replayed = kind != apiwatch.Deleted && o.UID == c.last.UID && o.ResourceVersion == c.last.ResourceVersion
			return false
		})
	}
	if unreachable(err) {
		return false, err
	}
	r.proof = next
	return next.replayed, nil
}

// unreachable tells a server that is away from one that refuses.
func unreachable(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status().Code == http.StatusBadGateway || status.Status().Code == http.StatusServiceUnavailable
	}
	return err != nil && !errors.Is(err, errEnded) && !errors.Is(err, errCut)
}

// await returns nil once the server answers. Only one caller at a time pauses and tries it, and gets the error if it is still away.
func (r *Recovery) await(ctx context.Context, pause time.Duration) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	back := r.back
	r.mu.Unlock()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-back:
		return nil
	case <-ctx.Done():
		return nil
	}
	select {
	case <-time.After(pause):
	case <-back: // The last one to have the turn was answered.
		return nil
	case <-ctx.Done():
		return nil
	}
	if err := r.probe(ctx); unreachable(err) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.back)
	r.back = make(chan struct{})
	return nil
}

// pace waits for a place among the feeds that are on their way to an open watch. Leave may be called often.
func (r *Recovery) pace(ctx context.Context, weight int) (leave func()) {
	if r == nil {
		return func() {}
	}
	return r.lobby.Enter(ctx, weight)
}

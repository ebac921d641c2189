package restore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// ErrRestored ends a session, since its caches may mix two histories. The next one starts paused.
var ErrRestored = errors.New("upstream was restored from a backup, so the SyncTarget has been paused")

// Memory is what a process knows of one workspace's history. It outlasts sessions, and the zero value knows nothing.
type Memory struct {
	mu       sync.Mutex
	recorded Checkpoint
	// seen is the SyncTarget's latest version.
	seen uint64
}

func (m *Memory) get() (recorded Checkpoint, seen uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.recorded, m.seen
}

func (m *Memory) set(recorded Checkpoint, seen uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recorded, m.seen = recorded, seen
}

func (m *Memory) see(version uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen = max(m.seen, version)
}

// Ledger keeps the checkpoints of one session.
type Ledger struct {
	target *workspace.Target
	uid    types.UID
	memory *Memory

	// changes counts those upstream, and covered is how many there were when the last checkpoint began.
	changes, covered atomic.Uint64
	// turn is held while the SyncTarget is judged and written. It also guards the record.
	turn   chan struct{}
	record record
}

// Open reads the cluster's record, and holds the SyncTarget against it. It returns ErrRestored if it has paused that.
func Open(ctx context.Context, views *workspace.Views, memory *Memory) (*Ledger, error) {
	l := &Ledger{target: views.Target, uid: views.Upstream.UID, memory: memory, turn: make(chan struct{}, 1), record: newRecord(views)}
	if known, _ := memory.get(); known.Workspace != l.uid {
		recorded, err := l.record.read(ctx)
		if err != nil {
			return nil, err
		}
		if recorded.Workspace != l.uid { // It is that of the workspace whose origin this one has been given.
			recorded = Checkpoint{Workspace: l.uid}
		}
		memory.set(recorded, 0)
	}
	return l, l.Verify(ctx)
}

// Changed is told of each change upstream that could be an order.
func (l *Ledger) Changed() { l.changes.Add(1) }

// Verify looks for a restore. It also gives a number to a SyncTarget without one, so that every later backup has one.
func (l *Ledger) Verify(ctx context.Context) error {
	return l.WriteTarget(ctx, func(t *workspace.SyncTarget) error {
		if l.checkpointOf(t).Number > 0 {
			return nil
		}
		_, err := l.raise(ctx, t)
		return err
	})
}

// Pass is the apply.Gate of the cluster. Outside a pause, it returns nil once a checkpoint covers all that upstream has
// said so far. The writes that wait together share one. A pause holds back no token.
func (l *Ledger) Pass(ctx context.Context, resource schema.GroupResource, name string) error {
	needed := l.changes.Load()
	switch {
	case workspace.Ref{Resource: resource.String(), Name: name}.Reserved():
		return nil
	case l.target.Get().Spec.Paused:
		return queue.ErrWaiting
	case l.covered.Load() >= needed:
		return nil
	}
	return l.WriteTarget(ctx, func(t *workspace.SyncTarget) error {
		switch {
		case t.Spec.Paused:
			return queue.ErrWaiting
		case l.covered.Load() >= needed:
			return nil
		}
		return l.advance(ctx, t)
	})
}

// CatchUp makes a checkpoint for the edits that have gone down ahead of one.
func (l *Ledger) CatchUp(ctx context.Context) error {
	return l.WriteTarget(ctx, func(t *workspace.SyncTarget) error {
		if t.Spec.Paused {
			return nil // The end of the pause counts as a change, and so brings one.
		}
		return l.advance(ctx, t)
	})
}

// Pause acts on a sign of a restore that was found elsewhere than on the SyncTarget.
func (l *Ledger) Pause(ctx context.Context, sign string) error {
	return l.WriteTarget(ctx, func(t *workspace.SyncTarget) error {
		recorded, _ := l.memory.get()
		return l.pause(ctx, t, recorded, sign)
	})
}

// advance writes upstream first, so that the cluster's number is never the higher one, whenever the agent is killed.
func (l *Ledger) advance(ctx context.Context, t *workspace.SyncTarget) error {
	covering := l.changes.Load()
	next, err := l.raise(ctx, t)
	if err != nil {
		return err
	}
	if err := l.record.write(ctx, next); err != nil {
		return fmt.Errorf("recording a checkpoint: %w", err)
	}
	l.memory.set(next, next.Version)
	l.covered.Store(covering)
	return nil
}

func (l *Ledger) raise(ctx context.Context, t *workspace.SyncTarget) (Checkpoint, error) {
	recorded, _ := l.memory.get()
	next := l.checkpointOf(t)
	next.Number = max(next.Number, recorded.Number) + 1
	written, err := l.target.Client.Annotate(ctx, t.Cached, api.AnnotationCheckpoint, strconv.FormatUint(next.Number, 10))
	if err != nil {
		return next, err
	}
	next.Version, err = strconv.ParseUint(written.ResourceVersion, 10, 64)
	return next, err
}

// WriteTarget calls write with a state of the SyncTarget that shows no sign of a restore. A write must name that state's
// version: a restored kcp then refuses it, and so no write can cover the signs up.
func (l *Ledger) WriteTarget(ctx context.Context, write func(*workspace.SyncTarget) error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := ctx.Err(); err != nil {
		return err // The session may have ended in a pause, and its cache is then of the earlier history.
	}
	recorded, seen := l.memory.get()
	if cached := l.target.Get(); evidence(l.checkpointOf(cached), recorded, seen) == "" {
		l.memory.see(l.checkpointOf(cached).Version)
		if err := write(cached); !apierrors.IsConflict(err) {
			return err
		}
	}
	live, err := l.target.Fetch(ctx)
	if err != nil {
		return err
	}
	if sign := evidence(l.checkpointOf(live), recorded, seen); sign != "" {
		return l.pause(ctx, live, recorded, sign)
	}
	return write(live)
}

// pause is one write, after which the SyncTarget no longer looks restored. So it happens once for each restore.
func (l *Ledger) pause(ctx context.Context, t *workspace.SyncTarget, recorded Checkpoint, sign string) error {
	_, err := l.target.Client.Merge(ctx, t.Cached, map[string]any{
		"metadata": map[string]any{"resourceVersion": t.ResourceVersion, "annotations": map[string]string{
			api.AnnotationCheckpoint:     strconv.FormatUint(max(l.checkpointOf(t).Number, recorded.Number)+1, 10),
			api.AnnotationRestored:       time.Now().UTC().Format(time.RFC3339),
			api.AnnotationRestorePending: sign,
		}},
		"spec": map[string]bool{"paused": true},
	})
	if err != nil {
		return err
	}
	l.memory.set(recorded, 0)
	err = fmt.Errorf("%w: %s. Run syncer status, and then set paused to false", ErrRestored, sign)
	l.target.End(err)
	return err
}

func (l *Ledger) checkpointOf(t *workspace.SyncTarget) Checkpoint {
	return checkpointOf(l.uid, &t.SyncTarget)
}

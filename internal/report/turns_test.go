package report

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

func TestStatusesTakeTurnsButNeverWaitLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workspaces = 100
		var begun atomic.Int32
		hang := NewTurns().Pace(func(ctx context.Context, _ func(*workspace.SyncTarget) error) error {
			begun.Add(1)
			<-ctx.Done()
			return nil
		})
		for range workspaces {
			go func() { _ = hang(t.Context(), nil) }()
		}
		for _, want := range []int32{writesAtOnce, workspaces} {
			if synctest.Wait(); begun.Load() != want {
				t.Errorf("%d writes have begun, want %d", begun.Load(), want)
			}
			time.Sleep(longestWait)
		}
	})
}

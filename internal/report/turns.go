package report

import (
	"context"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A switch in the home changes the status of every workspace at once, and kcp takes long over each. Written together, hundreds would
// keep it from answering anyone.
const (
	writesAtOnce = 4
	// A write that has taken writeTime no longer counts.
	writeTime = 2 * time.Second
	// longestWait keeps workspaces that hang from delaying another's heartbeat by much.
	longestWait = 8 * time.Second
)

// Turns paces the statuses of all the agent's workspaces.
type Turns struct{ lobby *pace.Lobby }

// NewTurns returns the agent's.
func NewTurns() Turns { return Turns{pace.NewLobby(writesAtOnce, writeTime)} }

// Pace returns a TargetWriter that waits for its turn.
func (t Turns) Pace(writeTarget TargetWriter) TargetWriter {
	return func(ctx context.Context, write func(*workspace.SyncTarget) error) error {
		waiting, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		defer t.lobby.Enter(waiting, 0)()
		return writeTarget(ctx, write)
	}
}

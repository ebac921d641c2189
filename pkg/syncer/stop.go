package syncer

import (
	"context"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/leader"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// stopTimeout bounds the wait for servers that do not answer, well within a Pod's grace period.
const stopTimeout = 5 * time.Second

// reportStop tells the workspaces of an agent that has stopped, unless a standby takes over. election may be nil.
func reportStop(ctx context.Context, a *agent, election *leader.Election) {
	select {
	case <-a.cluster.ready:
	default:
		return // Without the cluster's ID, no SyncTarget is known to be its.
	}
	ctx = context.WithoutCancel(ctx)
	succeeded := func(context.Context) (bool, error) { return false, nil }
	if election != nil {
		// All of this time passes even if the Lease is taken sooner: the standby may be about to stop too.
		time.Sleep(leader.Handover)
		succeeded = election.HeldByOther
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	var reports sync.WaitGroup
	for _, w := range a.allWorkspaces() {
		reports.Go(func() {
			// A workspace closes its connections when it ends.
			reopened, err := a.open(ctx, w.spec)
			if err == nil {
				defer reopened.server.Close()
				err = report.Stopped(ctx, workspace.NewTarget(reopened.server, a.options.SyncTargetName, a.cluster.id, nil), succeeded)
			}
			// Of a workspace that it never reached, the log has the cause already.
			if err != nil && w.servedOrigin != "" {
				w.log.Info("Could not say on the SyncTarget that the agent has stopped", "cause", w.server.Explain(err))
			}
		})
	}
	reports.Wait()
}

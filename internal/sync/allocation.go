package sync

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/sync/workload"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// ServeAllocations lets the gateway ask what the cluster has allocated for a write, so that the writer's answer can have it.
func (s *Syncer) ServeAllocations(routes *http.ServeMux) {
	routes.Handle(tunnel.AllocationPattern, tunnel.Handler(s.serveAllocation))
}

func (s *Syncer) serveAllocation(w http.ResponseWriter, r *http.Request) error {
	var write tunnel.Write
	if err := tunnel.Question(w, r, &write); err != nil {
		return err
	} else if write.Object == nil {
		return apierrors.NewBadRequest("the write has no object")
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*tunnel.AllocationPatience) // The gateway gives up first, and tells its caller.
	defer cancel()
	var answer tunnel.Allocation
	if resource := r.PathValue("resource"); !write.DryRun {
		settled := s.workloads.Settle(ctx, resource, write.Object)
		if answer.Object = settled.Original; settled.Known {
			answer.Referral = tunnel.ReferTo(settled.Clusters...)
		}
	} else {
		trial := workload.NewTrial(s.workloads.Controller)
		if s.views.Options.ClusterAdmission {
			answer.Object = trial.Allocate(ctx, resource, write.Object)
		}
		answer.Referral = tunnel.ReferTo(trial.Concerned(ctx, workspace.Write{Resource: resource, After: write.Object})...)
	}
	tunnel.Answer(w, http.StatusOK, answer)
	return nil
}

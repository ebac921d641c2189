package sync

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/sync/workload"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// AddGuard lets a feature refuse a copy, or hold it back. A feature calls it in its Setup.
func (s *Syncer) AddGuard(guard workspace.Guard) { s.workloads.Controller.AddGuard(guard) }

// StageWith lets a feature say which edits must wait for their stage. A feature calls it in its Setup.
func (s *Syncer) StageWith(stager workspace.Stager) { s.workloads.Controller.StageWith(stager) }

// Wake has an object reconciled.
func (s *Syncer) Wake(ref workspace.Ref) { s.needs.Wake(ref) }

// WakeAll has every original and every copy reconciled.
func (s *Syncer) WakeAll() { s.workloads.AddAll() }

// Synced reports whether an object's last reconcile has succeeded. If another is due, the last must have begun after the given time.
func (s *Syncer) Synced(ref workspace.Ref, since time.Time) bool {
	return s.Outcome(ref, since) == nil
}

// Outcome is Synced with the error.
func (s *Syncer) Outcome(ref workspace.Ref, since time.Time) error {
	return s.queueOf(ref).Outcome(ref, since)
}

// Needed reports whether some copy needs an object, such as a ConfigMap that its Pods mount.
func (s *Syncer) Needed(ref workspace.Ref) bool { return s.needs.Needed(ref) }

// Concerned returns the clusters that would get a write to upstream, and so should judge it.
func (s *Syncer) Concerned(ctx context.Context, write workspace.Write) []string {
	return workload.NewTrial(s.workloads.Controller).Concerned(ctx, write)
}

// Try returns the refusal that a write to upstream would meet in the cluster, if any, and the cluster's warnings.
func (s *Syncer) Try(ctx context.Context, write workspace.Write) (warnings []string, refusal error) {
	tried, refusal := workload.NewTrial(s.workloads.Controller).Try(ctx, write)
	return tried.Warnings, refusal
}

// Rehearse returns the refusal that some originals of a namespace would meet if they moved here, as a queue.Problem.
func (s *Syncer) Rehearse(ctx context.Context, originals []workspace.Ref, chosen placement.Placed) error {
	return workload.NewTrial(s.workloads.Controller).Rehearse(ctx, originals, chosen)
}

// NoteGrace keeps the grace period of a deletion that kcp is admitting, since kcp does not store it.
func (s *Syncer) NoteGrace(r *workspace.Resource, ref workspace.Ref, uid types.UID, seconds *int64) {
	s.deleter.Options.NoteGrace(r, ref, uid, seconds)
}

// Orphans returns the copies that have no original, and since when.
func (s *Syncer) Orphans() map[workspace.Ref]time.Time { return s.orphans.All() }

// OrphansHeld reports whether the brake keeps them from being removed.
func (s *Syncer) OrphansHeld() bool { return s.sweep.Brake() != nil }

// RemoveNow has a copy reconciled, and lets it go without grace and past the brake if it is an orphan.
func (s *Syncer) RemoveNow(ref workspace.Ref) {
	s.orphans.MakeDue(ref)
	s.needs.Wake(ref)
}

// EndpointChanged has every Pod's kubeconfig and CA brought up to date.
func (s *Syncer) EndpointChanged() { s.tokens.AddAll() }

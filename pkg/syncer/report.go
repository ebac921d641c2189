package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/version"
)

const (
	reportPause    = 500 * time.Millisecond
	failuresListed = 100
)

// keepReporting writes the SyncTarget's status when it changes, and as a heartbeat. It has a goroutine of
// its own, so that a long queue does not look like a dead agent.
func (s *session) keepReporting() {
	status := s.target.Load().Status
	status.LastHeartbeatTime = metav1.Time{}
	for pause := time.Duration(0); s.report.wait(s.ctx, pause) && sleep(s.ctx, reportPause); {
		next := s.status(status)
		if pause = api.HeartbeatInterval - reportPause - time.Since(status.LastHeartbeatTime.Time); pause > 0 && equality.Semantic.DeepEqual(next, status) {
			continue
		}
		next.LastHeartbeatTime = metav1.Now()
		switch err := s.writeReport(next); {
		case err == nil:
			status, pause = next, api.HeartbeatInterval-reportPause
			if s.health() == nil && s.brake() == nil {
				s.notices.Clear()
			}
		case denied(err) || apierrors.IsInvalid(err):
			s.end(err)
		case s.ctx.Err() == nil:
			s.notices.Post(err)
			pause = longestRetry
		}
	}
}

func (s *session) writeReport(status api.SyncTargetStatus) error {
	ctx, cancel := context.WithTimeout(s.ctx, api.HeartbeatInterval)
	defer cancel()
	_, err := s.upstream.targets.setStatus(ctx, s.target.Load(), status, true)
	return err
}

// status returns the present status. Conditions that are as they were keep their times.
func (s *session) status(before api.SyncTargetStatus) api.SyncTargetStatus {
	failures := s.failures.list()
	status := api.SyncTargetStatus{
		ClusterID: s.cluster.id, Origin: s.Origin, LastHeartbeatTime: before.LastHeartbeatTime,
		AgentVersion: version.String(), KubernetesVersion: s.cluster.apis.version(),
		Conditions: slices.Clone(before.Conditions),
		Failing:    len(failures), Failures: failures[:min(len(failures), failuresListed)],
	}
	status.Capacity, status.Allocatable = s.cluster.capacity.total()
	all := s.cluster.apis.all()
	var firstErr error
	for _, name := range slices.Sorted(maps.Keys(all)) {
		entry := api.ResourceStatus{Name: name}
		if i := slices.IndexFunc(before.Resources, func(r api.ResourceStatus) bool { return r.Name == name }); i >= 0 {
			entry.Conditions = slices.Clone(before.Resources[i].Conditions)
		}
		err := cmp.Or(all[name].err, s.resourceHealth(name))
		ready := readiness(err)
		if r := s.resource(name); r != nil {
			entry.Version = r.served.Version
			if err == nil && r.served.ServerSideApplyOnly {
				ready.Reason, ready.Message = "ServerSideApplyOnly", serverSideApplyOnly
			}
		}
		meta.SetStatusCondition(&entry.Conditions, ready)
		status.Resources = append(status.Resources, entry)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", name, err)
		}
	}
	ready := readiness(cmp.Or(s.health(), firstErr))
	if ready.Status == metav1.ConditionTrue && s.target.Load().Spec.Paused {
		ready.Reason, ready.Message = "Paused", "Only tokens and status move."
	}
	meta.SetStatusCondition(&status.Conditions, ready)

	held := metav1.Condition{Type: api.ConditionOrphansHeld, Status: metav1.ConditionFalse, Reason: "NoOrphans"}
	if err := s.brake(); err != nil {
		held.Status, held.Reason, held.Message = metav1.ConditionTrue, "BrakeHolds", err.Error()
	} else if count := s.orphans.count(); count > 0 {
		held.Reason, held.Message = "InGrace", fmt.Sprintf("%d copies have no original, and go after %s.", count, s.options.OrphanGrace.Duration)
	}
	meta.SetStatusCondition(&status.Conditions, held)
	s.reportDrain(&status.Conditions)
	return status
}

// reportDrain tells `syncer unregister` how much is left. Orphans are not waited for: no drain removes them.
func (s *session) reportDrain(conditions *[]metav1.Condition) {
	target := s.target.Load()
	if !target.Spec.Draining {
		meta.RemoveStatusCondition(conditions, api.ConditionDrained)
		return
	}
	left := 0
	for _, r := range s.allResources() {
		left += len(slices.DeleteFunc(r.originals.All(), func(o *watch.Object) bool { return !s.holds(o) }))
	}
	for _, guarded := range s.guards.Range {
		if guarded == true {
			left++
		}
	}
	orphans := s.orphans.count()
	for _, o := range s.local.namespaces.All() {
		if have := s.ours(s.local.namespaces, "", o.Name); have.managers != nil && !o.Deleting && orphans == 0 && have.GetAnnotations()[api.AnnotationRetained] == "" {
			left++
		}
	}
	drained := metav1.Condition{Type: api.ConditionDrained, Status: metav1.ConditionTrue, Reason: "Drained", ObservedGeneration: target.Generation}
	if orphans > 0 {
		drained.Message = fmt.Sprintf("%d copies without an original stay in the cluster.", orphans)
	}
	if left > 0 || s.health() != nil {
		drained.Status, drained.Reason, drained.Message = metav1.ConditionFalse, "Draining", fmt.Sprintf("%d objects are left.", left)
		s.report.ring()
	}
	meta.SetStatusCondition(conditions, drained)
}

const serverSideApplyOnly = "This kcp cannot merge lists in a strategic merge patch, so such patches are refused. " +
	"Use kubectl apply --server-side, replace, or patch --type json in place of client-side apply, edit and set image."

func readiness(err error) metav1.Condition {
	ready := metav1.Condition{Type: api.ConditionReady, Status: metav1.ConditionFalse}
	switch {
	case err == nil:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Syncing"
	case errors.Is(err, watch.ErrNotListed):
		ready.Reason = "Starting"
	default:
		ready.Reason, ready.Message = "NotSyncing", err.Error()
	}
	return ready
}

// health says why the caches may not show all that the two servers have.
func (s *session) health() error {
	upstream, local := s.foundations()
	for _, foundation := range slices.Concat(upstream, local) {
		if err := s.trouble(foundation); err != nil {
			return err
		}
	}
	all := s.cluster.apis.all()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := s.resourceHealth(name); err != nil && all[name].err == nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (s *session) resourceHealth(name string) error {
	s.mu.RLock()
	r := s.resources[name]
	err, tried := s.apiErrors[name]
	s.mu.RUnlock()
	switch {
	case err != nil:
		return err
	case r == nil && tried:
		return nil // It is only served.
	case r == nil:
		return watch.ErrNotListed
	}
	return cmp.Or(s.trouble(r.originals), s.trouble(r.copies))
}

func (s *session) trouble(cache side) error {
	return cache.server.Explain(cache.Err(func(namespace string) bool { return cache.server == s.server && s.vanished(namespace) }))
}

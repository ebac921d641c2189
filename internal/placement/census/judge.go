package census

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// judge writes the Roster while this agent watches the SyncTargets of a large fleet. Its queue has one key.
type judge struct {
	*queue.Queue[struct{}, struct{}]
	source *source
	apis   workspace.Installer
	// outdatedSince is zero while the Roster says what this agent would write.
	outdatedSince time.Time
}

func newJudge(s *source, reporter *report.Reporter, apis workspace.Installer) *judge {
	j := &judge{source: s, apis: apis}
	j.Queue = report.PeriodicQueue(reporter, j.reconcile)
	return j
}

func (j *judge) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	s, fleet := j.source, j.source.census.Clusters()
	rank, cache, large := rankOf(s.views.Target.Name, fleet), s.roster.client(), len(fleet) > api.SmallFleet
	switch {
	case !s.watching() || !s.census.InTouch() || cache == nil && (!large || rank >= judges):
		return nil
	case cache == nil:
		return j.apis.InstallLate(ctx, api.RosterCRD())
	}
	if err := workspace.Listed(*cache, ""); err != nil {
		return err
	}
	have := cache.Get("", api.RosterName)
	last, err := s.roster.read(ctx)
	switch {
	case err != nil || have == nil && (!large || rank >= judges):
		return err
	case !large:
		return cache.Delete(ctx, have, metav1.DeletePropagationBackground)
	}
	var listed []api.Member
	if last != nil {
		listed = last.members
	}
	members := s.census.Members()
	if wait := j.wait(rank, members, listed); wait > 0 {
		turn.After(wait)
		return nil
	}
	j.outdatedSince = time.Time{}
	return write(ctx, *cache, have, compose(members, listed, true))
}

// wait returns the time until this agent is to write. One that is no judge watches only because nobody renews the Roster, and
// does just that.
func (j *judge) wait(rank int, members, listed []api.Member) time.Duration {
	behind := time.Duration(min(rank, judges)) * secondsWait
	renewal := time.Until(j.source.roster.renewed().Add(api.HeartbeatInterval + behind))
	if rank >= judges || equality.Semantic.DeepEqual(membersOf(compose(members, listed, false)), listed) {
		j.outdatedSince = time.Time{}
		if awaitsHeartbeat(listed) { // Others wait for a heartbeat, and a heartbeat wakes nobody.
			return min(renewal, tick)
		}
		return renewal
	}
	j.outdatedSince = cmp.Or(j.outdatedSince, time.Now())
	return min(renewal, time.Until(j.outdatedSince.Add(gatherTime+behind)))
}

// write replaces the Roster, provided that it has not changed. have is nil for none.
func write(ctx context.Context, cache apply.Client, have *watch.Object, spec api.RosterSpec) error {
	roster := &api.Roster{Spec: spec}
	roster.Annotations = map[string]string{api.AnnotationRenewed: time.Now().UTC().Format(time.RFC3339Nano)}
	if have != nil {
		roster.ResourceVersion = have.ResourceVersion
		_, err := cache.Merge(ctx, have, roster)
		return err
	}
	roster.APIVersion, roster.Kind, roster.Name = api.GroupVersion.String(), "Roster", api.RosterName
	if _, err := apply.CreateTyped(ctx, cache, roster); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return queue.ErrStale
}

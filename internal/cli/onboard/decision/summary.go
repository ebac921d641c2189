package decision

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// listedAtMost is the number of workspaces in the home's list of failures.
const listedAtMost = 100

// State is how one workspace stands with one cluster. It holds no heartbeat, so that it stays the same at rest.
type State struct {
	Path string
	// Fault says why onboard cannot do its work there. Absent says that onboard has no such workspace below its paths.
	Fault  string
	Absent bool
	// MayRun says that the cluster may run something of the workspace.
	MayRun bool

	Ready, Stopped bool
	// Trouble says why the agent does not sync there, unless it is only starting.
	Trouble string
	Failing int

	// Drain is the condition Drained, if that is of the present spec. Removing says that this spec has that switch.
	Drain    Drain
	Removing bool
	// RestoreFound is zero unless the agent has paused after a restore.
	RestoreFound time.Time
}

// Drain is the gist of the condition Drained.
type Drain struct {
	Done            bool
	Reason, Message string
}

// StateOf reads a workspace's SyncTarget.
func StateOf(t *api.SyncTarget, now time.Time) State {
	status := t.Status
	s := State{MayRun: true, Stopped: status.Stopped(), Failing: status.Failing, Removing: t.Spec.Removing}
	ready := cmp.Or(meta.FindStatusCondition(status.Conditions, api.ConditionReady), &metav1.Condition{Reason: api.ReasonStarting})
	switch alive := status.Alive(now); {
	case !alive && now.Sub(t.CreationTimestamp.Time) >= api.DeadAfter:
		s.Trouble = "the agent does not report there"
	case alive && ready.Status == metav1.ConditionTrue:
		s.Ready = true
	case ready.Reason != api.ReasonStarting:
		s.Trouble = cmp.Or(ready.Message, ready.Reason)
	}
	if drained := meta.FindStatusCondition(status.Conditions, api.ConditionDrained); drained != nil && drained.ObservedGeneration == t.Generation {
		s.Drain = Drain{drained.Status == metav1.ConditionTrue, drained.Reason, drained.Message}
	}
	if AwaitsResume(t) {
		s.RestoreFound = t.RestoreFound()
	}
	return s
}

// Facts are all that the status of a home's SyncTarget rests on.
type Facts struct {
	Now    time.Time
	Target *api.SyncTarget
	// Heartbeat is the agent's last report in the home.
	Heartbeat api.SyncTargetStatus
	// Fault is one of the SyncTarget's own settings, or of its export.
	Fault      error
	Workspaces []State
}

// Summarize returns the status of a home's SyncTarget. It has no heartbeat, since onboard writes nothing at rest.
func Summarize(f Facts) api.SyncTargetStatus {
	slices.SortFunc(f.Workspaces, func(a, b State) int { return cmp.Compare(a.Path, b.Path) })
	status := api.SyncTargetStatus{
		ClusterID: f.Heartbeat.ClusterID, AgentVersion: f.Heartbeat.AgentVersion, KubernetesVersion: f.Heartbeat.KubernetesVersion,
		Workspaces: &api.WorkspaceCounts{Total: len(f.Workspaces), Ready: len(f.where(func(s State) bool { return s.Ready })), Others: f.others()},
	}
	for _, s := range f.Workspaces {
		status.Failing += s.Failing
		if reason, message := s.problem(); reason != "" && len(status.Failures) < listedAtMost {
			status.Failures = append(status.Failures, api.Failure{Resource: "workspaces.tenancy.kcp.io", Name: s.Path, Reason: reason, Message: message})
		}
	}
	for _, c := range []*metav1.Condition{f.ready(*status.Workspaces), f.drained(), f.restored()} {
		if c == nil {
			continue
		}
		c.ObservedGeneration, c.LastTransitionTime = f.Target.Generation, metav1.NewTime(f.Now.Truncate(time.Second))
		if old := meta.FindStatusCondition(f.Target.Status.Conditions, c.Type); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
		status.Conditions = append(status.Conditions, *c)
	}
	return status
}

func (f Facts) others() int { return cmp.Or(f.Heartbeat.Workspaces, &api.WorkspaceCounts{}).Others }

func (f Facts) where(test func(State) bool) []State {
	return slices.DeleteFunc(slices.Clone(f.Workspaces), func(s State) bool { return !test(s) })
}

func (s State) problem() (reason, message string) {
	switch {
	case s.Absent:
		return api.ReasonAbsent, s.Fault
	case s.Fault != "":
		return api.ReasonCannotRegister, s.Fault
	case s.Trouble != "":
		return "NotSyncing", s.Trouble
	case s.Failing > 0:
		return "ObjectsNotInSync", fmt.Sprintf("%d objects are not in sync", s.Failing)
	}
	return "", ""
}

func (f Facts) ready(counts api.WorkspaceCounts) *metav1.Condition {
	ready := &metav1.Condition{Type: api.ConditionReady, Status: metav1.ConditionFalse}
	switch {
	case f.Fault != nil:
		ready.Reason, ready.Message = "NotSyncing", f.Fault.Error()
	case !f.Heartbeat.Alive(f.Now):
		ready.Reason, ready.Message = "NoAgent", "The agent does not report in the home. Check that it runs, and read its log."
	case counts.Total > 0 && len(f.where(func(s State) bool { return s.Stopped })) == counts.Total:
		ready.Reason, ready.Message = api.ReasonStopped, "The agent was stopped, and no standby took over."
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Syncing", fmt.Sprintf("%d of %d workspaces sync.", counts.Ready, counts.Total)
		if f.Target.Spec.Paused {
			ready.Reason = "Paused"
		}
	}
	return ready
}

func (f Facts) drained() *metav1.Condition {
	spec := f.Target.Spec
	if !spec.Draining && !spec.Removing {
		return nil
	}
	left := f.where(func(s State) bool { return s.MayRun && (!s.Drain.Done || spec.Removing && !s.Removing) })
	if len(left) == 0 && f.others() > 0 {
		return &metav1.Condition{Type: api.ConditionDrained, Status: metav1.ConditionFalse, Reason: "OtherWorkspaces", Message: fmt.Sprintf(
			"The home's workspaces are drained, but the agent serves %d others: drain the cluster in each of those. syncer check lists them.", f.others())}
	} else if len(left) == 0 {
		return &metav1.Condition{Type: api.ConditionDrained, Status: metav1.ConditionTrue, Reason: "Drained"}
	}
	example, reason := left[0], "Draining"
	if i := slices.IndexFunc(left, func(s State) bool { return s.Drain.Reason == api.ReasonPinned }); i >= 0 {
		example, reason = left[i], api.ReasonPinned
	}
	return &metav1.Condition{
		Type: api.ConditionDrained, Status: metav1.ConditionFalse, Reason: reason, Message: fmt.Sprintf("%d of %d workspaces are left, such as %s: %s",
			len(left), len(f.Workspaces), example.Path, cmp.Or(example.Fault, example.Trouble, example.Drain.Message, "its agent has yet to report on the drain")),
	}
}

// restored names a time that covers every pause. It passes over times in the future, which a workspace could write so that
// the operator's patch would also end the pause after a later restore.
func (f Facts) restored() *metav1.Condition {
	paused := f.where(func(s State) bool { return !s.RestoreFound.IsZero() && s.RestoreFound.Before(f.Now.Add(time.Minute)) })
	if len(paused) == 0 {
		return nil
	}
	latest := slices.MaxFunc(paused, func(a, b State) int { return a.RestoreFound.Compare(b.RestoreFound) }).RestoreFound
	return &metav1.Condition{
		Type: api.ConditionRestored, Status: metav1.ConditionTrue, Reason: "Paused", Message: fmt.Sprintf(
			"kcp was restored from a backup, and the agent has paused in %d workspaces, such as %s. To go on in all of them, run: "+
				`kubectl patch synctarget %s --type merge -p '{"spec": {"workspaces": {"resumeAfterRestore": %q}}}'`,
			len(paused), paused[0].Path, f.Target.Name, latest.UTC().Format(time.RFC3339)),
	}
}

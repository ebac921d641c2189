package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/version"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	failuresListed = 100
	pendingListed  = 1000
)

// Facts are all that the status shows.
type Facts struct {
	Target                        string
	Spec                          api.SyncTargetSpec
	Generation                    int64
	ClusterID, Origin, Kubernetes string
	Capacity, Allocatable, Room   corev1.ResourceList
	Quota                         *corev1.ResourceQuotaStatus
	Placement                     api.TargetPlacement
	// Chosen says that the workspace has Placements.
	Chosen bool
	// Narrow says that the agent serves only some namespaces.
	Narrow bool

	Resources []Resource
	Failures  []api.Failure
	// Unreadable says why the caches may not show all that the servers have, and Lacking why a feature is off.
	Unreadable, Lacking error
	// Hidden says why some copy's original may be out of sight, which a resource that is Denied can cause too.
	Hidden error
	// Gaps are the optional features that are off.
	Gaps []string

	Orphans     int
	OrphanGrace time.Duration
	Brake       error
	Left        Left
	Webhooks    Webhooks
	NameServer  plan.NameServerState
	// NameServerPort is zero unless the name server is the shared one.
	NameServerPort int

	// Restored is the sign by which the agent has found kcp restored, until that is dealt with, and Pending what its pause holds back.
	Restored string
	Pending  []api.Pending
	// RestoreFound is when any agent of the workspace last found that.
	RestoreFound time.Time
}

// Webhooks says how kcp calls those in the cluster.
type Webhooks struct {
	// URL is the gateway's, and empty unless that passes calls on.
	URL       string
	Connected bool
	Served    int
}

// Resource is one that the settings name.
type Resource struct {
	Name   string
	Served publish.Served
	Err    error
	// Denied is set too where the cause is a missing right upstream.
	Denied error
}

// Status returns the present status. Conditions that are as they were keep their times.
func Status(f Facts, before api.SyncTargetStatus) api.SyncTargetStatus {
	status := api.SyncTargetStatus{
		ClusterID: f.ClusterID, Origin: f.Origin, LastHeartbeatTime: before.LastHeartbeatTime,
		AgentVersion: version.String(), KubernetesVersion: f.Kubernetes, Capacity: f.Capacity, Allocatable: f.Allocatable,
		Conditions: slices.Clone(before.Conditions),
		Failing:    len(f.Failures), Failures: f.Failures[:min(len(f.Failures), failuresListed)],
	}
	if status.NameServerPort = f.NameServerPort; f.NameServer == plan.NoNameServer {
		status.NameServerPort = before.NameServerPort // It may not have been looked at yet.
	}
	status.Room, status.Quota, status.Placement = f.Room, f.Quota, &f.Placement
	if f.Restored != "" && f.Spec.Paused {
		status.Pending = &api.PendingList{Count: len(f.Pending), Items: f.Pending[:min(len(f.Pending), pendingListed)]}
	}
	pinned := len(f.Placement.Pinned)
	f.Placement.Pinned = f.Placement.Pinned[:min(pinned, failuresListed)]
	fault, gaps := f.Unreadable, slices.Clone(f.Gaps)
	for _, r := range f.Resources {
		status.Resources = append(status.Resources, r.status(f.Target, before.Resources))
		if r.Denied != nil {
			gaps = append(gaps, workspace.Gap(r.Name, r.Denied))
		} else if fault == nil && r.Err != nil {
			fault = fmt.Errorf("%s: %w", r.Name, r.Err)
		}
	}
	ready := readiness(cmp.Or(fault, f.Lacking))
	if ready.Status == metav1.ConditionTrue && f.Spec.Paused {
		ready.Reason, ready.Message = "Paused", "Only tokens and status move."
	}
	for _, c := range []struct {
		metav1.Condition
		shown bool
	}{
		{ready, true},
		{f.orphansHeld(), true},
		{f.restored(), f.Restored != ""},
		{f.drained(pinned), f.Spec.Draining},
		{f.Webhooks.condition(), f.Webhooks.URL != "" || f.Webhooks.Served > 0},
		{f.nameServer(), f.NameServer != plan.NoNameServer},
		{takesNoPart, f.Narrow},
		{metav1.Condition{Type: api.ConditionPermitted, Status: metav1.ConditionFalse, Reason: api.ReasonMissingRights, Message: doesWithout(f.Target, gaps...)}, len(gaps) > 0},
	} {
		if c.shown {
			meta.SetStatusCondition(&status.Conditions, c.Condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, c.Type)
		}
	}
	return status
}

var takesNoPart = metav1.Condition{
	Type: api.ConditionPlacement, Status: metav1.ConditionFalse, Reason: "SomeNamespaces",
	Message: "With --namespaces the agent sees no other cluster. It takes no part in Placements, and does not check a move before it starts.",
}

func doesWithout(target string, gaps ...string) string {
	return "The agent does without " + strings.Join(gaps, ", ") + ". " + api.GrantRights(target)
}

func (w Webhooks) condition() metav1.Condition {
	if !w.Connected {
		return metav1.Condition{Type: api.ConditionWebhooks, Status: metav1.ConditionFalse, Reason: "NoTunnel",
			Message: fmt.Sprintf("The agent has no tunnel to the gateway, so kcp cannot call the cluster's webhooks (%d).", w.Served)}
	}
	return metav1.Condition{Type: api.ConditionWebhooks, Status: metav1.ConditionTrue, Reason: "Serving",
		Message: fmt.Sprintf("%d served through %s", w.Served, w.URL)}
}

const serverSideApplyOnly = "This kcp cannot merge lists in a strategic merge patch, so such patches are refused. " +
	"Use kubectl apply --server-side, replace, or patch --type json in place of client-side apply, edit and set image."

func (r Resource) status(target string, before []api.ResourceStatus) api.ResourceStatus {
	entry, ready := api.ResourceStatus{Name: r.Name, Version: r.Served.Version}, readiness(r.Err)
	if i := slices.IndexFunc(before, func(old api.ResourceStatus) bool { return old.Name == r.Name }); i >= 0 {
		entry.Conditions = slices.Clone(before[i].Conditions)
	}
	if r.Denied != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, api.ReasonMissingRights, doesWithout(target, workspace.Gap(r.Name, r.Denied))
	} else if r.Err == nil && r.Served.ServerSideApplyOnly {
		ready.Reason, ready.Message = "ServerSideApplyOnly", serverSideApplyOnly
	}
	meta.SetStatusCondition(&entry.Conditions, ready)
	return entry
}

func readiness(err error) metav1.Condition {
	ready := metav1.Condition{Type: api.ConditionReady, Status: metav1.ConditionFalse}
	switch {
	case err == nil:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Syncing"
	case errors.Is(err, watch.ErrNotListed):
		ready.Reason = api.ReasonStarting
	default:
		ready.Reason, ready.Message = "NotSyncing", err.Error()
	}
	return ready
}

func (f Facts) orphansHeld() metav1.Condition {
	held := metav1.Condition{Type: api.ConditionOrphansHeld, Status: metav1.ConditionFalse, Reason: "NoOrphans"}
	if f.Brake != nil {
		held.Status, held.Reason, held.Message = metav1.ConditionTrue, "BrakeHolds", f.Brake.Error()
	} else if f.Orphans > 0 {
		held.Reason, held.Message = "InGrace", fmt.Sprintf("%d copies have no original, and go after %s.", f.Orphans, f.OrphanGrace)
	}
	return held
}

func (f Facts) restored() metav1.Condition {
	restored := metav1.Condition{
		Type: api.ConditionRestored, Status: metav1.ConditionTrue, Reason: "Resuming",
		Message: "kcp was restored from a backup. The agent is stopping what kcp places elsewhere, and the other clusters start nothing until it has.",
	}
	if f.Spec.Paused {
		restored.Reason, restored.Message = "Paused", fmt.Sprintf("kcp was restored from a backup: %s. The agent has paused. syncer status lists what it would change. "+
			`To go on, run: kubectl patch synctarget %s --type merge -p '{"spec": {"paused": false}}'`, f.Restored, f.Target)
	}
	return restored
}

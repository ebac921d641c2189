package onboard

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

// The agent's account and roles are not watched, since that would take six more watches in each workspace. They are audited: now
// and then, and more often while the agent shows signs of having lost them.
const (
	auditInterval = 10 * time.Minute
	firstRepair   = 10 * time.Second
	// lateHeartbeat is the age at which a heartbeat is such a sign.
	lateHeartbeat = api.HeartbeatInterval + 10*time.Second
)

// audit is the last look at one agent's rights in one workspace.
type audit struct {
	at time.Time
	// target and settings are what the rights were granted for.
	target   types.UID
	settings *api.Workspaces
	// interval is the time until the next look, and repair the same while the agent is in trouble.
	interval, repair time.Duration
}

// covers takes nil.
func (a *audit) covers(c *cluster, target *api.SyncTarget) bool {
	now := c.Spec.Workspaces
	return a != nil && a.target == target.UID && reflect.DeepEqual(a.settings.Rights, now.Rights) && (a.settings.Gateway == nil) == (now.Gateway == nil)
}

// keepRights gives the agent its rights, and leaves it a credential in the home.
func (m *members) keepRights(ctx context.Context, v *visit, c *cluster, target *api.SyncTarget) error {
	silence := time.Since(target.Status.LastHeartbeatTime.Time)
	v.After(lateHeartbeat - silence)
	v.After(api.DeadAfter - silence) // The state in the home changes then.
	troubled := silence >= lateHeartbeat || !meta.IsStatusConditionTrue(target.Status.Conditions, api.ConditionReady) ||
		meta.IsStatusConditionFalse(target.Status.Conditions, api.ConditionPermitted)

	last, entry := v.audits[c.Name], m.home.entry(c.Name, v.name)
	next := &audit{target: target.UID, settings: c.Spec.Workspaces, interval: wait.Jitter(auditInterval, 0.5), repair: firstRepair}
	weight := m.weightOf(v)
	if last.covers(c, target) && entry.Live() {
		due := last.interval
		if troubled {
			due, next.repair, weight = last.repair, min(2*last.repair, auditInterval), max(weight, repairWeight)
		} else {
			last.repair = firstRepair
		}
		if rest := due - time.Since(last.at); rest > 0 {
			v.After(rest)
			return nil
		}
	}
	if err := m.takeTurn(ctx, v, weight); err != nil {
		return err
	}
	if err := m.grant(ctx, v, c, target); err != nil {
		return err
	}
	next.at, v.audits[c.Name] = time.Now(), next
	v.After(next.repair)
	return nil
}

func (m *members) grant(ctx context.Context, v *visit, c *cluster, target *api.SyncTarget) (err error) {
	w, needs := grant.Workspace{Server: v.server}, c.needs
	if needs.Account, err = w.AccountOf(ctx, target); err != nil {
		return err
	}
	holder, err := w.Grant(ctx, needs, target)
	if err != nil {
		return err
	}
	// The agent renews its own token. This one is kept fresh for an agent that has been off, or has lost its Secrets.
	before := m.home.entry(c.Name, v.name)
	next := mailbox.Entry{LogicalCluster: v.name, Path: v.path, Under: c.Spec.Workspaces.Under, Unselected: !v.selected.Has(c.Name)}
	if before.Live() {
		if claims, err := identity.Parse(before.Token); err == nil && holder.Has(claims) && time.Now().Before(claims.Due()) {
			return nil
		} else if !v.selected.Has(c.Name) {
			next.Under = before.Under
		}
	}
	if next.Token, err = w.IssueToken(ctx, holder); err != nil {
		return err
	}
	if err := m.home.leave(ctx, c.Name, next); err != nil {
		return fmt.Errorf("leaving the credential in the home: %w", err)
	}
	if !before.Live() {
		klog.FromContext(ctx).Info("Registered", "cluster", c.Name, "workspace", v.path)
	}
	return nil
}

package webhook

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Admission keeps the hook by which the clusters judge each write. The agent that wrote it keeps it for as long as that agent
// lives, and the others add the kinds that only they sync or mirror. Its queue has one key.
type Admission struct {
	*queue.Queue[struct{}, struct{}]
	*shared
	fleet   Fleet
	wanted  func() resources.Set
	enabled bool
}

func newAdmission(views *workspace.Views, reporter *report.Reporter, fleet Fleet, s *shared) *Admission {
	c := &Admission{shared: s, fleet: fleet, wanted: views.Resources.Wanted, enabled: views.Options.ClusterAdmission}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Trigger queues the key.
func (c *Admission) Trigger() { c.Add(struct{}{}) }

// Reconcile leaves the hook as it is while the gateway has not been heard from.
func (c *Admission) Reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	configurations := c.Configurations[webhook.Validating]
	if err := configurations.Listed(""); err != nil {
		return err
	}
	have, writer, err := sharedConfiguration(configurations, webhook.AdmissionName)
	if err != nil {
		return err
	}
	var want *webhook.Configuration
	needed, callback := c.enabled && !c.target.Spec().Removing, c.callback()
	switch othersHook := have != nil && writer != c.target.Name; {
	case needed && !callback.Known:
		return nil
	case othersHook && (!needed || callback.URL == ""):
		want = have
	case othersHook && (c.fleet.Known() != nil || c.fleet.Alive(writer)):
		want = webhook.Covering(have, c.covered())
	case needed && callback.URL != "":
		hook := webhook.JudgingHook{Gateway: callback.Gateway, Secret: cmp.Or(webhook.JudgingHookOf(have).Secret, c.addresses.AdmissionSecret())}
		want = hook.Admission(&c.target.Get().SyncTarget, append(webhook.Covered(have), c.covered()...))
	}
	if err := keepShared(ctx, configurations, have, want); err != nil {
		return err
	}
	earlier, err := c.own(configurations, webhook.OwnAdmissionName(c.target.Name))
	return cmp.Or(err, keep(ctx, configurations, earlier, nil))
}

// covered leaves out ConfigMaps and Secrets, which kcp checks as a cluster does.
func (c *Admission) covered() (covered []schema.GroupResource) {
	for _, r := range c.wanted().All {
		if r.Err == nil && (r.Synced || r.Mirrored) && r.Name != kinds.ConfigMaps && r.Name != kinds.Secrets {
			covered = append(covered, r.GroupResource())
		}
	}
	return append(covered, api.Placements.GroupResource())
}

package quota

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/isolation/enforce"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var resourceQuotas = corev1.SchemeGroupVersion.WithResource("resourcequotas")

// gatherTime lets the Pods that come together be counted together.
const gatherTime = 50 * time.Millisecond

// Controller keeps the shares of one workspace that has a quota. Its queue has one key.
type Controller struct {
	*queue.Queue[struct{}, memo]
	budget                     corev1.ResourceList
	quotas, namespaces, events workspace.View
	translator                 *translate.Translator
	applier                    *workspace.Applier
	target                     *workspace.Target
	copies                     enforce.Copies
	demands                    demands
}

type memo struct {
	// unsure says that a write has failed, and may have raised a share all the same.
	unsure bool
}

// Setup holds a workspace to its quota. If it has none, Setup removes the shares that an earlier quota has left.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies enforce.Copies) {
	if len(views.Translator.Isolation.Quota) == 0 {
		removeLeftovers(ctx, views, reporter)
		return
	}
	c := &Controller{
		budget: views.Translator.Isolation.Budget(), translator: views.Translator, applier: views.Applier, target: views.Target, copies: copies,
		quotas: views.Cluster.View(ctx, resourceQuotas), events: views.Cluster.View(ctx, workspace.Events), namespaces: views.Cluster.Namespaces,
	}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	views.Health.Require(ctx, c.quotas.Client, c.events.Client)
	copies.AddGuard(c.guard)
	reporter.Status.AddPart(c.fillStatus)
	c.watch(ctx, reporter.Status.AmountChanged)
}

// watch says what the Controller follows. It calls useChanged when the use of the budget may have changed.
func (c *Controller) watch(ctx context.Context, useChanged func()) {
	c.namespaces.OnChange(ctx, func(workspace.Change) { c.trigger() })
	c.target.Edits.Add(ctx, func(api.Switches) { c.trigger() })
	c.quotas.OnChange(ctx, func(change workspace.Change) {
		if change.Latest().Name != api.QuotaName {
			return
		}
		for _, ref := range c.demands.shareChanged(change.Namespace, shareOf(change.Before), shareOf(change.After)) {
			c.copies.Wake(ref)
		}
		c.trigger()
		useChanged()
	})
	// The cluster's controllers tell of a refusal in an Event.
	c.events.OnChange(ctx, func(change workspace.Change) {
		if change.Listed || change.After == nil {
			return
		}
		if amounts := requested(change.After.Text("message")); amounts != nil {
			c.demands.add(Demand{change.Namespace, amounts}, time.Now())
			c.trigger()
		}
	})
}

func (c *Controller) trigger() { c.AddAfter(struct{}{}, gatherTime) }

// fillStatus shows the budget, and what all namespaces use of it.
func (c *Controller) fillStatus(d *report.Draft) {
	d.Quota = &corev1.ResourceQuotaStatus{Hard: c.budget, Used: Used(c.budget, c.shares())}
}

// shares leaves out a namespace that is being deleted, in which nothing can be made.
func (c *Controller) shares() map[string]Share {
	shares := map[string]Share{}
	for _, o := range c.namespaces.All() {
		if name := c.namespaces.NamespaceOf(o); c.applier.HasNamespace(name) {
			shares[name] = shareOf(c.quotas.Get(name, api.QuotaName))
		}
	}
	return shares
}

// shareOf takes nil.
func shareOf(o *watch.Object) Share {
	var quota corev1.ResourceQuota
	if o == nil || o.Into(&quota) != nil {
		return Share{}
	}
	return Share{Hard: quota.Spec.Hard, Enforced: quota.Status.Hard, Used: quota.Status.Used}
}

// Reconcile takes one step. The cluster's answer to a lowered share leads to the next.
func (c *Controller) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[memo]) error {
	if c.target.Spec().Paused {
		return nil
	}
	if err := c.refresh(ctx, turn.Memo.unsure); err != nil {
		return err
	}
	shares, demands := c.shares(), c.demands.ranked(time.Now())
	if len(demands) > 0 {
		turn.After(shortestDemand)
	}
	var errs []error
	for namespace, hard := range Divide(c.budget, shares, demands) {
		if !equality.Semantic.DeepEqual(hard, shares[namespace].Hard) {
			errs = append(errs, c.write(ctx, namespace, hard))
		}
	}
	err := errors.Join(errs...)
	turn.Memo.unsure = err != nil
	return err
}

// refresh returns nil once the caches show every namespace and share. If unsure, it asks the cluster for each share.
func (c *Controller) refresh(ctx context.Context, unsure bool) error {
	if err := c.namespaces.Listed(corev1.NamespaceDefault); err != nil {
		return err
	}
	for namespace := range c.shares() {
		err := c.quotas.Listed(namespace)
		if err == nil && unsure {
			_, err = c.quotas.Fetch(ctx, namespace, api.QuotaName)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Controller) write(ctx context.Context, namespace string, limits corev1.ResourceList) error {
	hard := map[string]any{}
	for name, limit := range limits {
		hard[string(name)] = limit.String()
	}
	want := c.translator.Own("v1", "ResourceQuota", namespace, api.QuotaName, map[string]any{"spec": map[string]any{"hard": hard}})
	if _, err := c.quotas.Overwrite(ctx, want.Object); err != nil {
		return fmt.Errorf("the share of the workspace's quota in the namespace %s: %w", want.Object.GetNamespace(), err)
	}
	return nil
}

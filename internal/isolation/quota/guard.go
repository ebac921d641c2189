package quota

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// firstShareTime is how long copies wait for a new namespace's share to be raised from nothing.
	firstShareTime = 2 * time.Second
	// countingTime is how long a namespace may be without a share before its objects are told.
	countingTime = 10 * time.Second
)

// guard holds a copy back until its namespace has a share. If the cluster would refuse it for that share, it asks for
// more, or refuses it in the terms of the whole budget.
func (c *Controller) guard(ctx context.Context, p workspace.Proposal) error {
	if p.Trial && !c.applier.HasNamespace(p.Namespace) {
		return nil
	}
	if err := c.awaitShare(p.Namespace); err != nil || !c.meters(p.Resource) {
		return err
	}
	_, err := p.Try(ctx)
	if !apierrors.IsForbidden(err) {
		return nil // Any other refusal is for the write itself to meet.
	}
	amounts := requested(err.Error())
	if amounts == nil {
		return nil
	}
	if !p.Trial {
		c.demands.add(Demand{p.Namespace, amounts}, time.Now(), p.Ref)
		c.trigger()
	}
	used := Used(c.budget, c.shares())
	if names := Exceeded(c.budget, used, amounts); len(names) > 0 {
		return &queue.Problem{Reason: api.ReasonRefused, Err: apierrors.NewForbidden(schema.ParseGroupResource(p.Resource), p.Name, fmt.Errorf(
			"exceeded quota: the workspace's in this cluster, requested: %s, used: %s, limited: %s: free some, or ask the cluster's operator for a higher quota",
			spell(amounts, names), spell(used, names), spell(c.budget, names)))}
	}
	if p.Trial {
		return nil
	}
	return queue.ErrStale
}

func (c *Controller) awaitShare(namespace string) error {
	if err := c.quotas.Listed(namespace); err != nil {
		return err
	}
	o := c.quotas.Get(namespace, api.QuotaName)
	share := shareOf(o)
	if share.Counted(c.budget) {
		if isZero(share.Enforced) && time.Since(o.Seen) < firstShareTime {
			return queue.ErrStale
		}
		return nil
	}
	if ns := c.namespaces.Get("", namespace); ns == nil || time.Since(ns.Seen) < countingTime {
		return queue.ErrStale
	}
	return queue.Problemf(api.ReasonWaiting, "the cluster does not enforce the namespace's ResourceQuota %s yet: if that lasts, tell its operator", api.QuotaName)
}

func isZero(amounts corev1.ResourceList) bool {
	for _, q := range amounts {
		if !q.IsZero() {
			return false
		}
	}
	return true
}

// meters reports whether an object of that resource can itself use some of the budget.
func (c *Controller) meters(resource string) bool {
	_, named := c.budget[corev1.ResourceName(resource)]
	_, counted := c.budget[corev1.ResourceName("count/"+resource)]
	return named || counted || slices.Contains([]string{kinds.Pods, kinds.Claims, kinds.Services}, resource)
}

package webhook

import (
	"cmp"
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Policies warns of each binding of an admission policy that kcp does not apply, because it asks for a kind from an export.
// It watches nothing in a workspace that has no such kind. Its queue has one key.
type Policies struct {
	*queue.Queue[struct{}, struct{}]
	kinds     []*policyCaches
	server    *connect.Server
	resources *workspace.Resources
	remarks   *report.Remarks
	// lifetime ends the caches.
	lifetime context.Context
}

// policyCaches are those of one kind of policy.
type policyCaches struct {
	webhook.PolicyKind
	policies, bindings apply.Client
	// Once one of these is true, it stays so. An absent kind is one that this kcp does not have.
	started, absent bool
}

func newPolicies(views *workspace.Views, reporter *report.Reporter) *Policies {
	c := &Policies{server: views.Upstream.Server, resources: views.Resources, remarks: reporter.Remarks}
	cache := func(resource string) apply.Client {
		return workspace.NewClient(views.Upstream.Server, admissionv1.SchemeGroupVersion.WithResource(resource), watch.Config{})
	}
	for _, kind := range webhook.PolicyKinds {
		c.kinds = append(c.kinds, &policyCaches{PolicyKind: kind, policies: cache(kind.Policies), bindings: cache(kind.Bindings)})
	}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Trigger queues the key.
func (c *Policies) Trigger() { c.Add(struct{}{}) }

// Reconcile judges every binding.
func (c *Policies) Reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	if !slices.ContainsFunc(c.resources.All(), func(r *workspace.Resource) bool { return r.Served.Bound }) {
		return nil
	}
	var errs []error
	for _, kind := range c.kinds {
		errs = append(errs, c.start(ctx, kind))
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return c.judge(ctx)
}

// start first tries the resource, since a cache would ask again and again for one that is absent or denied.
func (c *Policies) start(ctx context.Context, kind *policyCaches) error {
	if kind.started || kind.absent {
		return nil
	}
	_, err := c.server.Metadata.Resource(kind.bindings.Resource).List(ctx, metav1.ListOptions{Limit: 1})
	if kind.absent = apierrors.IsNotFound(err); kind.absent {
		return nil
	} else if err != nil {
		return err
	}
	for _, cache := range []apply.Client{kind.policies, kind.bindings} {
		cache.OnChange(c.lifetime, func(change watch.Change) {
			if change.After == nil {
				c.remarks.Set(refOf(cache, change.Before.Name), api.ReasonPolicySkipped, "")
			}
			c.Trigger()
		})
		cache.Start(c.lifetime)
	}
	kind.started = true
	return nil
}

func (c *Policies) judge(ctx context.Context) error {
	apiBindings, err := apibinding.List(ctx, c.server.REST)
	if err != nil {
		return err
	}
	exported := apibinding.FromExports(apiBindings)
	for _, kind := range c.kinds {
		for _, o := range kind.bindings.All() {
			var binding webhook.PolicyBinding
			var policy webhook.Policy
			err = errors.Join(err, o.Into(&binding))
			if named := kind.policies.Get("", binding.Spec.PolicyName); named != nil {
				err = errors.Join(err, named.Into(&policy))
			}
			c.remarks.Set(refOf(kind.bindings, o.Name), api.ReasonPolicySkipped, binding.Skipped(policy, exported))
		}
	}
	return err
}

package workload

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// rehearsedAtOnce is how many objects of one unit are tried at a time.
const rehearsedAtOnce = 8

// rehearsal is the trial of a whole unit that is to move here.
type rehearsal struct {
	Trial
	chosen placement.Placed

	mu sync.Mutex
	// usage is that of all the Pods that the unit would add.
	usage translate.Usage
}

// Rehearse finds out by dry runs whether this cluster would run some originals of one namespace, and their Pods. A refusal is a
// queue.Problem, which names the first of them that meets one.
func (t Trial) Rehearse(ctx context.Context, originals []workspace.Ref, chosen placement.Placed) error {
	if len(originals) == 0 {
		return nil
	}
	namespace := t.observer.namespaces.Get("", originals[0].Namespace)
	if namespace == nil {
		return queue.ErrStale
	}
	t.prepare(ctx, &object{Ref: originals[0], namespace: namespace})
	if !t.applier.HasNamespace(namespace.Name) && t.observer.target.Spec().TakesNew() {
		if err := t.observer.needs.Reconciled(workspace.NamespaceRef(namespace.Name)); err != nil {
			return err
		}
		return queue.ErrStale
	}
	r := &rehearsal{Trial: t, chosen: chosen, usage: translate.Usage{}}
	var trying errgroup.Group
	trying.SetLimit(rehearsedAtOnce)
	outcomes := make([]error, len(originals))
	for i, ref := range originals {
		trying.Go(func() error {
			outcomes[i] = r.try(ctx, &object{Ref: ref, namespace: namespace})
			return nil
		})
	}
	_ = trying.Wait() // None returns an error.
	for i, err := range outcomes {
		if isRefusal(err) {
			return queue.Problemf(api.ReasonRefused, "%s/%s: %v", originals[i].Resource, originals[i].Name, err)
		} else if err != nil {
			return err
		}
	}
	return t.quotas.check(ctx, namespace.Name, r.usage)
}

// try passes over what the cluster has already, and what would not be run.
func (r *rehearsal) try(ctx context.Context, o *object) (err error) {
	if o.resource = r.observer.resources.Get(o.Resource); o.resource == nil || o.resource.Cluster.Labelled(o.resource.Cluster.Get(o.Namespace, o.Name)) {
		return nil
	}
	o.original, err = o.resource.Upstream.Load(ctx, o.resource.Upstream.Get(o.Namespace, o.Name))
	if err != nil || o.original == nil || o.resource.RunOnce && translate.Started(o.original.Content) {
		return err
	}
	o.location.Placed, o.facts.Target = r.chosen, r.observer.target.Name
	want, err := r.translation.draft(ctx, o)
	if err != nil {
		return err
	}
	if err := r.translation.classes.checkStorage(ctx, o, want); err != nil {
		return err
	}
	if err := r.askGuards(ctx, o, want); isRefusal(err) {
		return err
	}
	if _, err := r.dryRun(ctx, o, want); err != nil {
		return workspace.Refusal(want.Object, err)
	}
	pods, count := want.Pods()
	for _, pod := range pods {
		if err := r.tryPod(ctx, pod, count); err != nil {
			return err
		}
	}
	return nil
}

// tryPod goes by admission alone. A custom kind's template may be only a part of the Pods that its controller makes.
func (r *rehearsal) tryPod(ctx context.Context, pod *unstructured.Unstructured, count int64) error {
	tried, refusal := r.pods.Try(ctx, pod, nil)
	if isVerdict(refusal) && (apierrors.IsForbidden(refusal) || strings.Contains(refusal.Error(), "denied")) {
		return queue.Problemf(api.ReasonRefused, "the cluster refuses its Pods: %v", refusal)
	}
	typed, err := decode.JSON[corev1.Pod](tried.Object) // This has what a LimitRange adds.
	if refusal != nil {
		typed, err = decode.Content[corev1.Pod](pod.Object)
	}
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.usage.Add(typed, count)
	}
	return nil
}

// quotaLimits holds Pods against the quotas together, whereas a dry run sees only one Pod.
type quotaLimits struct {
	quotas apply.Client
	mapper origin.Mapper
	target *workspace.Target
}

func newQuotaLimits(views *workspace.Views) quotaLimits {
	resource := corev1.SchemeGroupVersion.WithResource(kinds.ResourceQuotas)
	return quotaLimits{workspace.NewClient(views.Cluster.Server, resource, watch.Config{}), views.Translator.Mapper, views.Target}
}

// check leaves out the quotas that have scopes, and those that the agent may not read.
func (q quotaLimits) check(ctx context.Context, namespace string, usage translate.Usage) error {
	if budget := q.target.Get().Status.Quota; budget != nil {
		if lack := usage.Exceeds(budget.Hard, budget.Used); lack != "" {
			return queue.Problemf(api.ReasonRefused, "its Pods exceed the workspace's quota: %s", lack)
		}
	}
	if len(usage) == 0 {
		return nil
	}
	found, err := q.quotas.List(ctx, q.mapper.Map(namespace), "")
	if connect.Unpermitted(err) {
		return nil
	}
	for _, o := range found {
		var quota corev1.ResourceQuota
		if o.Into(&quota) != nil || o.Name == api.QuotaName || quota.Spec.Scopes != nil || quota.Spec.ScopeSelector != nil {
			continue
		}
		if lack := usage.Exceeds(quota.Spec.Hard, quota.Status.Used); lack != "" {
			return queue.Problemf(api.ReasonRefused, "its Pods exceed the ResourceQuota %s: %s", o.Name, lack)
		}
	}
	return err
}

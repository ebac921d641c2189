// Package workload keeps an original's copy in the cluster, and the copy's status on the original. ConfigMaps,
// Secrets and claims go the same way as the workloads that name them.
//
// Reconcile has the observer gather the facts, asks plan.Decide, and hands the action to one of three: down
// applies the copy, up reports on it, and removal deletes it and lets the original go.
package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/sync/status"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	observer *observer
	down     down
	up       up
	removal  removal
	sharing  sharing
	pods     workspace.View
	quotas   quotaLimits
	orphans  *sweep.Orphans
	placer   Placer
	pending  pending
	// outcomes hears the end of each reconcile.
	outcomes watch.Listeners[outcome]
}

// Memo is what is remembered of an object between reconciles.
type Memo struct {
	repairs workspace.Repairs
	status  status.Writes
	unused  needs.UnusedSince
	// counts paces the limits that a quota gets upstream.
	counts pace.Contest
	// echo is the generation that the original got when the agent last showed it the copy's replicas.
	echo int64
	// waiting is since when the status has waited for mirrors.
	waiting time.Time
	shared  sharingMemo
}

// object is one reconcile's knowledge. Each write replaces original or copy by the server's answer.
type object struct {
	workspace.Ref
	*queue.Turn[Memo]
	resource *workspace.Resource
	facts    plan.Facts
	// placed says that a label, and not only a workload's naming it, puts the original here.
	placed   bool
	location placement.Location
	// scaled says that the cluster sets the replicas, and foreign has the addresses that the copy is left without.
	scaled   bool
	foreign  translate.ForeignAddresses
	standing workspace.Standing

	// large says that it has one of the largePlaces.
	large bool
	// hindered says that something other than the cluster keeps the copy from being made, and reads that other clusters' reports were read.
	hindered, reads bool

	namespace *watch.Object
	// original has Content only if it concerns this cluster.
	original, copy *apply.Object
}

// New returns a Controller. Its cache of autoscalers runs until the context ends.
func New(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers) *Controller {
	target, volumes := views.Translator.Target, volumes{claims: views.Cluster.Claims, resources: views.Resources, target: views.Translator.Target, origin: views.Translator.Origin}
	shared := sharing{reports: peers.Reports, target: target}
	return &Controller{
		observer: &observer{
			scope: views.Scope, resources: views.Resources, namespaces: views.Upstream.Namespaces, translator: views.Translator,
			target: views.Target, needs: peers.Needs, usage: peers.Usage, orphans: peers.Orphans, large: make(largePlaces, largeAtOnce),
			placer: peers.Placer,
		},
		down: down{
			translation: translation{
				translator: peers.Resolver.Translator, accounts: views.Upstream.Accounts, autoscalers: views.Cluster.View(ctx, workspace.Autoscalers), resources: views.Resources,
				addresses: &addresses{resources: views.Resources, lineage: views.Lineage}, needs: peers.Needs, rollouts: peers.Rollouts,
				classes: newClasses(ctx, views, reporter.Remarks), placer: peers.Placer, sharing: shared,
			},
			dependencies: dependencies{needs: peers.Needs, resources: views.Resources, wanted: views.Resources.Wanted, target: target},
			applier:      views.Applier, guards: &guards{}, remarks: reporter.Remarks, volumes: volumes, metrics: reporter.Metrics, target: target, placer: peers.Placer, namespaces: views.Upstream.Namespaces,
			sharing: shared,
		},
		up:      up{lineage: views.Lineage, backlog: peers.Backlog, metrics: reporter.Metrics, sharing: shared, target: target},
		removal: removal{confirm: peers.Confirm, deletions: peers.Deletions, volumes: volumes, sharing: shared, target: target, origin: views.Translator.Origin},
		pods:    views.Cluster.Pods, quotas: newQuotaLimits(views), sharing: shared, orphans: peers.Orphans, placer: peers.Placer,
	}
}

// Reconcile takes one step. Its writes come back as changes, and so lead to the next.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	if ref.Reserved() {
		return nil // That is package token's.
	}
	o := &object{Ref: ref, Turn: turn}
	defer c.observer.large.leave(o)
	err := c.step(ctx, o)
	// A speaker that has only put its status off reads again in a moment, and the watch of all reports is costly to start.
	if !o.reads && err == nil && (o.location.Peers == nil || o.location.Speaker != nil || o.copy == nil) {
		c.sharing.reports.Forget(ref)
	}
	c.outcomes.Notify(outcome{o, err})
	return err
}

func (c *Controller) step(ctx context.Context, o *object) error {
	ref := o.Ref
	if err := c.observer.observe(ctx, o); err != nil {
		return err
	}
	c.preview(ctx, o)
	step := plan.Decide(o.facts)
	action := step.Action
	klog.FromContext(ctx).V(3).Info("Decided", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name), "action", action)
	c.orphans.Set(ref, action == plan.Orphan || step.Reason == plan.Orphaned || action == plan.RetainOrphan)
	if action != plan.Sync && action != plan.Adopt && action != plan.Replace && action != plan.Postpone && (!o.facts.Paused || o.copy == nil) {
		c.down.translation.forget(ref)
	}
	if o.resource.KeepAddresses == nil {
		return c.act(ctx, o, step)
	}
	addresses := c.down.translation.addresses
	addresses.follow(o)
	return queue.Worst(c.act(ctx, o, step), addresses.withdraw(ctx, c.observer.translator, o))
}

func (c *Controller) act(ctx context.Context, o *object, step plan.Step) error {
	switch step.Action {
	case plan.Sync:
		err := c.down.sync(ctx, o)
		if c.sharing.standsInTheWay(o) {
			return queue.Worst(err, c.removal.release(ctx, o))
		}
		// Status goes up even while an edit cannot go down.
		return queue.Worst(err, c.up.report(ctx, o), expire(ctx, o), o.leftOut())
	case plan.Postpone:
		return queue.Worst(c.down.postpone(ctx, o), c.up.report(ctx, o))
	case plan.Condemn:
		return c.removal.ordered(ctx, o, c.removal.condemn)
	case plan.Observe:
		if o.facts.Paused {
			_, _ = c.down.translation.translate(ctx, o) // That declares its tokens, which a pause does not stop.
		}
		return queue.Worst(c.removal.recordPolicy(ctx, o), c.up.report(ctx, o))
	case plan.Conclude:
		return queue.Worst(c.removal.hasten(ctx, o), c.up.reportEnd(ctx, o))
	case plan.Abandon:
		return c.removal.abandon(ctx, o)
	case plan.Adopt:
		return c.adopt(ctx, o)
	case plan.Replace:
		if _, err := c.down.translation.translate(ctx, o); err != nil {
			return err // The old copy runs until there can be a new one.
		}
		return c.removal.unvouched(ctx, o, "its original was created anew")
	case plan.DeleteCopy:
		return c.removal.deleteFor(ctx, o, step.Reason)
	case plan.Retain:
		return c.removal.ordered(ctx, o, c.removal.retain)
	case plan.RetainOrphan:
		return c.removal.retainOrphan(ctx, o)
	case plan.Release:
		return c.removal.release(ctx, o)
	case plan.ReleaseCopy:
		return releaseCopy(ctx, o)
	case plan.Rest, plan.Orphan:
		return queue.Worst(rest(ctx, o), o.refused())
	}
	return c.obstacle(o.facts, step.Action)
}

func rest(ctx context.Context, o *object) error {
	if o.copy == nil {
		o.Memo = Memo{}
	}
	if o.original != nil && o.original.Whole() && o.resource.Role == kinds.Dependency {
		// The content of a Secret that nothing names is not kept.
		o.resource.Upstream.Put(o.original.Metadata())
	}
	return expire(ctx, o)
}

// handOver is how long a living cluster may take to stop a workload before that is told.
const handOver = 5 * time.Minute

// obstacle words the actions that wait for someone else.
func (c *Controller) obstacle(f plan.Facts, action plan.Action) error {
	switch action {
	case plan.WaitForHolder:
		others := slices.DeleteFunc(f.Original.Holders, func(target string) bool { return target == f.Target })
		problem := queue.Problemf(api.ReasonHeld, "waiting for cluster %s to let go of it; if that cluster is gone for good, run: syncer unregister %s --force",
			strings.Join(others, " and "), others[0])
		if c.placer.Working(others[0]) {
			problem.Patience = handOver
		}
		return problem
	case plan.WaitForData:
		return queue.Problemf(api.ReasonRetained, "its data is retained in cluster %s: move it back, or remove the annotation %s to start on an empty volume",
			f.Original.RetainedIn, api.AnnotationRetained)
	case plan.WaitForCapacity:
		return queue.Problemf(api.ReasonUnschedulable, "the SyncTarget is unschedulable or draining: place the object elsewhere, or clear that in its spec")
	}
	return fmt.Errorf("no such action: %s", action)
}

// setOriginal and setCopy take the answer to a write.
func (o *object) setOriginal(written *apply.Object, err error) error {
	if err == nil {
		o.original = written
	}
	return err
}

func (o *object) setCopy(written *apply.Object, err error) error {
	if err == nil {
		o.copy = written
	}
	return err
}

// leftOut reports the foreign addresses.
func (o *object) leftOut() error {
	if o.foreign == nil {
		return nil
	}
	return &queue.Problem{Err: o.foreign, Reason: api.ReasonAddress}
}

// refused reports why an original that is placed here runs nowhere.
func (o *object) refused() error {
	if o.location.Refusal == "" {
		return nil
	}
	return queue.Problemf(api.ReasonInvalid, "%s", o.location.Refusal)
}

// othersHold reports whether another cluster has the original too.
func (o *object) othersHold() bool {
	return slices.ContainsFunc(api.Holders(o.original.Finalizers), func(name string) bool { return name != o.facts.Target })
}

// copyHas reports whether there is a copy, and it has an annotation.
func (o *object) copyHas(annotation string) bool { return o.copyMark(annotation) != "" }

func (o *object) copyMark(annotation string) string {
	if o.copy == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(o.copy.Content.Object, "metadata", "annotations", annotation)
	return text
}

func (o *object) linked() bool { return o.facts.Copy != nil && o.facts.Copy.Linked }

// confirmOriginal checks that upstream has the original as it is known here, or lacks it likewise.
func (o *object) confirmOriginal(ctx context.Context) error {
	var known *watch.Object
	if o.original != nil {
		known = o.original.Object
	}
	return o.resource.Upstream.Confirm(ctx, o.Namespace, o.Name, known)
}

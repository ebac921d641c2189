// Package network keeps other workspaces' Pods from connecting to a workspace's, with NetworkPolicies of the agent's own
// in each of its namespaces in the cluster.
//
// One policy selects every Pod and allows nothing. Further ones allow the workspace itself, whatever belongs to no
// workspace, and the ports that Services expose. Policies add up, so those would undo a stricter policy of the
// workspace's or the operator's. They therefore select only Pods that no other ingress policy selects, and are narrowed
// before the agent applies one. They can be too strict for a moment, and are never too loose.
//
// The function policies decides, the observer gathers its facts, and the Controller writes.
package network

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/keymutex"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// recheck is how often a namespace is looked at while one of the workspace's policies fails to arrive in it.
const recheck = 10 * time.Second

var policyKind = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy").GroupKind()

// Controller is that of one workspace. Its keys are Namespaces.
type Controller struct {
	*queue.Queue[workspace.Ref, struct{}]
	observer
	namespaces workspace.View
	applier    *workspace.Applier
	target     *workspace.Target
	failures   *report.Failures
	// on is the setting isolateNetwork. Without it, the Controller only removes its policies.
	on bool
	// operators says that the namespaces are the operator's, and outlast the workspace's use of them.
	operators bool

	// turns has one writer at a time in a namespace, since admit writes too.
	turns   keymutex.KeyMutex
	repairs repairs
	// deleted has the UIDs of our policies that are gone, until the cache shows that.
	deleted sync.Map
}

// Copies is what the network's policies need of syncing.
type Copies interface {
	AddGuard(workspace.Guard)
	Synced(ref workspace.Ref, since time.Time) bool
}

// Setup keeps the policies in each of a workspace's namespaces.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies Copies) {
	c := &Controller{
		observer: observer{
			policies: views.Cluster.View(ctx, workspace.NetworkPolicies), pods: views.Cluster.Pods,
			resources: views.Resources, copies: copies, translator: views.Translator,
		},
		namespaces: views.Cluster.Namespaces, applier: views.Applier, target: views.Target, failures: reporter.Failures,
		on: views.Translator.Isolation.IsolatesNetwork(), operators: views.Scope.OperatorsNamespaces, turns: keymutex.NewHashed(4 * views.Options.Workers),
	}
	c.Queue = report.ObjectQueue(reporter, "network", views.Options.Workers, c.reconcile)
	if c.on {
		c.services, c.hosts = views.Cluster.View(ctx, workspace.Services), newHosts(ctx, views)
		views.Health.Require(ctx, c.policies.Client, c.services.Client)
	}
	copies.AddGuard(c.admit)
	c.watch(ctx)
}

// admit narrows our policies before an ingress policy goes down, and closes a namespace before a workload does.
func (c *Controller) admit(ctx context.Context, p workspace.Proposal) error {
	if p.Trial {
		return nil
	}
	selector, restricts := ingressSelector(p.Want)
	if restricts && c.on {
		c.announced.add(p.Ref, selector)
		defer c.Add(workspace.NamespaceRef(p.Namespace)) // That follows the announcement to its end.
	}
	unprotected := c.on && p.Running == nil && p.Kind.Role == kinds.Workload && c.policies.Get(p.Namespace, denyName) == nil
	if !restricts && !unprotected {
		return nil
	}
	if !c.applier.HasNamespace(p.Namespace) {
		return queue.ErrStale
	}
	_, err := c.sync(ctx, p.Namespace)
	return err
}

func (c *Controller) reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[struct{}]) error {
	if !c.applier.HasNamespace(ref.Name) {
		c.forget(ref.Name)
		return nil
	}
	if c.target.Spec().Paused || !c.on && len(c.policies.In(ref.Name)) == 0 {
		return nil
	}
	awaiting, err := c.sync(ctx, ref.Name)
	if awaiting {
		turn.After(recheck)
	}
	return err
}

func (c *Controller) forget(namespace string) {
	c.announced.in(namespace, c.over)
	c.selective.Delete(namespace)
	c.repairs.forget(namespace)
}

// sync brings the policies of a namespace up to date, and says whether one of the workspace's is still on its way there.
func (c *Controller) sync(ctx context.Context, namespace string) (awaiting bool, err error) {
	c.turns.LockKey(namespace)
	defer func() { _ = c.turns.UnlockKey(namespace) }() // It never fails.

	if unwanted, err := c.unwanted(namespace); err != nil {
		return false, err
	} else if unwanted {
		return false, c.prune(ctx, namespace, nil)
	}
	f, awaiting, err := c.observe(ctx, namespace)
	if err != nil {
		return awaiting, err
	}
	want := policies(f)
	// What is too wide must go even if its successor could not be made.
	applyErr := c.applyAll(ctx, namespace, want)
	return awaiting, queue.Worst(applyErr, c.prune(ctx, namespace, want))
}

// unwanted reports whether a namespace is to have none of our policies. The agent's own namespaces take them along.
func (c *Controller) unwanted(namespace string) (bool, error) {
	if c.on && c.handsBack() {
		return c.vacant(namespace)
	}
	return !c.on, nil
}

// handsBack reports whether the workspace is leaving namespaces that will stay.
func (c *Controller) handsBack() bool { return c.operators && c.target.Spec().Removing }

// applyAll closes a namespace only once all that is to pass has been allowed, since Pods may be running in it.
func (c *Controller) applyAll(ctx context.Context, namespace string, want map[string]networkingv1.NetworkPolicySpec) (err error) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if name != denyName {
			err = queue.Worst(err, c.apply(ctx, namespace, name, want[name]))
		}
	}
	if err != nil {
		return err
	}
	return c.apply(ctx, namespace, denyName, want[denyName])
}

func (c *Controller) apply(ctx context.Context, namespace, name string, spec networkingv1.NetworkPolicySpec) error {
	want, err := c.translator.IsolationPolicy(namespace, name, spec)
	if err != nil {
		return err
	}
	have, err := c.policies.Load(ctx, c.policies.Get(namespace, name))
	if err != nil {
		return err
	}
	_, err = c.applier.Apply(ctx, c.policies, want, have, workspace.Compare(have, want), c.repairs.of(namespace, name))
	return explain(name, err)
}

// prune deletes those of our policies that are not wanted. It opens the namespace first, so that no traffic is cut off.
func (c *Controller) prune(ctx context.Context, namespace string, want map[string]networkingv1.NetworkPolicySpec) error {
	names := []string{denyName}
	for _, o := range c.policies.In(namespace) {
		if o.Name != denyName {
			names = append(names, o.Name)
		}
	}
	slices.Sort(names[1:])
	for _, name := range names {
		o := c.policies.Get(namespace, name)
		if _, wanted := want[name]; wanted || o == nil || !c.ours(o) || o.Deleting {
			continue
		}
		if _, done := c.deleted.LoadOrStore(o.UID, true); done {
			continue
		}
		if err := c.policies.Delete(ctx, o, metav1.DeletePropagationBackground); err != nil {
			c.deleted.Delete(o.UID)
			return explain(name, err)
		}
		c.repairs.forgetOne(namespace, name)
	}
	return nil
}

func explain(policy string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the agent's NetworkPolicy %s, which keeps other workspaces out: %w", policy, err)
}

package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var errSplitScaled = errors.New(placement.SplitAutoscaler)

// translation gives package translate what that asks for, and adjusts its result to the copy that runs.
type translation struct {
	translator  func(context.Context) (*translate.Translator, error)
	accounts    apply.Client
	autoscalers workspace.View
	resources   *workspace.Resources
	addresses   *addresses
	classes     classes
	needs       *needs.Graph
	placer      Placer
	sharing     sharing
	rollouts    *pace.Line[workspace.Ref]
}

// translate returns what the cluster should have, and declares what that needs.
func (t translation) translate(ctx context.Context, o *object) (*translate.Copy, error) {
	if err := t.awaitNameServer(ctx, o); err != nil {
		return nil, err
	}
	want, err := t.draft(ctx, o)
	if err != nil {
		return nil, err
	}
	t.classes.announce(o, want)
	// An object that runs once has been given all that it will ever get from its ServiceAccount.
	missing := len(want.Missing) > 0 && (!o.resource.RunOnce || o.copy == nil)
	if o.copy != nil && !missing {
		t.paceRollout(o, want)
		respectCluster(o, want, o.Memo.echo == o.original.Content.GetGeneration())
	}
	if err = t.declare(o, want); missing {
		return nil, t.missingAccount(ctx, o.Namespace, want.Missing[0])
	}
	return want, err
}

// awaitNameServer holds back a new workload whose Pods would start a moment too early to get the name server.
func (t translation) awaitNameServer(ctx context.Context, o *object) error {
	if o.copy != nil || len(o.resource.PodSpecs) == 0 || o.resource.NoDNS {
		return nil
	}
	translator, err := t.translator(ctx)
	if err == nil && translator.DNS.Starting {
		return queue.Problemf(api.ReasonWaiting, "the workspace's name server is starting: waiting for it, for two minutes at most")
	}
	return err
}

// draft translates the original by itself, and changes nothing but the object's foreign and scaled.
func (t translation) draft(ctx context.Context, o *object) (*translate.Copy, error) {
	translator, err := t.translator(ctx)
	if err == nil && len(o.resource.PodSpecs) > 0 {
		err = workspace.Listed(t.accounts, o.Namespace)
	}
	if err != nil {
		return nil, err
	}
	source, kind := o.original.Content, o.resource.Kind
	if source, err = t.placer.Override(ctx, o.resource, source, o.copyHas(api.AnnotationOverridden)); err != nil {
		return nil, err
	}
	marking := *translator
	marking.FenceAfter, marking.Choice, marking.Overridden = o.location.FenceAfter, o.location.Choice, source != o.original.Content
	translator = &marking
	ownPriorities, err := t.classes.ownPriorities(ctx, o, source)
	if err != nil {
		return nil, err
	}
	source = translate.WithoutPriority(kind, source, ownPriorities)
	if kind.Role == kinds.Dependency && o.placed {
		source = translator.Placed(source)
	}
	if source, marking.Surplus, err = t.sharing.scale(o, source); err != nil {
		return nil, err
	}
	if kind.Budget && o.location.Placed.Splits() {
		if source, err = shareBudget(ctx, t.resources, o, source); err != nil {
			return nil, err
		}
	}
	if kind.Budget {
		if source, err = countBudget(ctx, t.resources, o.resource.Upstream.Server, source); err != nil {
			return nil, err
		}
	}
	if source, o.foreign, err = t.addresses.reachable(ctx, translator, o, source); err != nil {
		return nil, err
	}
	if o.scaled, err = t.scaledByCluster(ctx, o); err != nil {
		return nil, err
	} else if o.scaled {
		kind.Shared = append(slices.Clip(kind.Shared), translate.Replicas)
	}
	want, err := translator.Down(kind, source, func(name string) *corev1.ServiceAccount {
		var account corev1.ServiceAccount
		if cached := t.accounts.Get(o.Namespace, name); cached == nil || cached.Into(&account) != nil {
			return nil
		}
		return &account
	})
	if errors.Is(err, translate.ErrNameTaken) {
		return nil, &queue.Problem{Err: err, Reason: api.ReasonNameTaken}
	} else if err != nil {
		return nil, &queue.Problem{Err: err, Reason: api.ReasonInvalid}
	}
	want.RecordOwnClasses(ownPriorities)
	past, err := pastOf(ctx, t.resources, o)
	if err != nil {
		return nil, err
	}
	translator.AddHostsFile(want, past)
	return want, nil
}

func (t translation) declare(o *object, want *translate.Copy) (err error) {
	needs := []workspace.Ref{workspace.NamespaceRef(o.Namespace)}
	for _, ref := range want.Needs {
		needs = append(needs, workspace.Ref{Resource: ref.Resource, Namespace: o.Namespace, Name: ref.Name})
	}
	for _, name := range want.Accounts {
		needs = append(needs, workspace.Ref{Resource: kinds.ServiceAccounts, Namespace: o.Namespace, Name: name})
	}
	if o.Resource == kinds.ResourceQuotas && translate.LeavesRoomForAnchors(o.original.Content) {
		needs = append(needs, workspace.Ref{Resource: kinds.Secrets, Namespace: o.Namespace, Name: api.AnchorName(o.facts.Target)})
	}
	var governors []workspace.Ref
	if o.resource.Role == kinds.Workload {
		governors, err = t.resources.Governors(o.Namespace)
	}
	t.needs.Declare(o.Ref, append(needs, governors...), want.Tokens...)
	return err
}

// forget is for an object that is no longer translated.
func (t translation) forget(ref workspace.Ref) {
	t.needs.Declare(ref, nil)
	t.rollouts.Leave(ref)
}

// missingAccount asks the user for a ServiceAccount only if that is the user's to make, and kcp really lacks it.
func (t translation) missingAccount(ctx context.Context, namespace, name string) error {
	if name == "default" {
		problem := queue.Problemf(api.ReasonWaiting, "kcp has yet to make the namespace's ServiceAccount default: if that lasts, tell its administrator")
		problem.Patience = 5 * time.Minute
		return problem
	}
	if found, err := t.accounts.List(ctx, namespace, name); err != nil || len(found) > 0 {
		return cmp.Or(err, queue.ErrStale)
	}
	return queue.Problemf(api.ReasonWaiting, "the ServiceAccount %s does not exist in the workspace: create it", name)
}

// paceRollout keeps what was injected, unless it is this copy's turn to get what the settings now give.
func (t translation) paceRollout(o *object, want *translate.Copy) {
	switch reinjection := want.Reinjection(o.copy.Content); {
	case reinjection == translate.Rollout && !t.rollouts.Enter(o.Ref):
		keepInjection(o, want)
	case reinjection == translate.NoReinjection && translate.RolledOut(o.copy.Content):
		t.rollouts.Leave(o.Ref)
	}
}

func keepInjection(o *object, want *translate.Copy) {
	want.KeepInjection(o.copy.Content, workspace.Owned(o.copy).Extract(o.copy.Content.Object))
	want.KeepNodeSelector(o.copy.Content)
}

// respectCluster leaves alone what must not change, or is the cluster's to set. echo says that the original's last change was
// the agent's own.
func respectCluster(o *object, want *translate.Copy, echo bool) {
	running := o.copy.Content
	if want.Reinjection(running) == translate.Forbidden {
		keepInjection(o, want)
	}
	want.KeepGrown(running)
	if want.KeepMoved(running) {
		want.Object.SetResourceVersion(o.copy.ResourceVersion)
	}
	if o.scaled {
		want.KeepScale(running, echo)
	}
}

// scaledByCluster reports whether an autoscaler has set the copy's replicas, or an owner that has adopted it may.
func (t translation) scaledByCluster(ctx context.Context, o *object) (bool, error) {
	switch {
	case o.copy == nil || o.copy.Managers == nil || o.location.Placed.Splits():
		return false, nil
	case slices.Contains(o.resource.Editable, translate.Replicas) && o.copy.Controller() != nil:
		return true, nil
	case !o.copy.Managers.Scaled:
		return false, nil
	}
	for _, cached := range t.autoscalers.In(o.Namespace) {
		autoscaler, err := t.autoscalers.Whole(ctx, cached)
		if err != nil || autoscaler.Text("spec.scaleTargetRef.kind") == o.resource.Served.Kind && autoscaler.Text("spec.scaleTargetRef.name") == o.Name {
			return true, err
		}
	}
	return false, t.autoscalers.Listed(o.Namespace)
}

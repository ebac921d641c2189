package workload

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// translation gives package translate what that asks for, and adjusts its result to the copy that runs.
type translation struct {
	translator  func() (*translate.Translator, error)
	accounts    apply.Client
	autoscalers controller.View
	needs       *controller.Needs
	rollouts    *pace.Line[controller.Ref]
}

// translate returns what the cluster should have, and declares what that needs.
func (t translation) translate(ctx context.Context, o *object) (*translate.Copy, error) {
	translator, err := t.translator()
	if err == nil && len(o.resource.PodSpecs) > 0 {
		err = controller.Listed(t.accounts, o.Namespace)
	}
	if err != nil {
		return nil, err
	}
	source := o.original.Content
	if o.resource.Role == kinds.Dependency && o.placed {
		source = translator.Placed(source)
	}
	want, err := translator.Down(o.resource.Kind, source, func(name string) *corev1.ServiceAccount {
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
	// An object that runs once has been given all that it will ever get from its ServiceAccount.
	missing := len(want.Missing) > 0 && (!o.resource.RunOnce || o.copy == nil)
	if o.copy != nil && !missing {
		err = t.respectCluster(ctx, o, want)
	}
	t.declare(o.Ref, want)
	if missing {
		return nil, t.missingAccount(ctx, o.Namespace, want.Missing[0])
	}
	return want, err
}

func (t translation) declare(user controller.Ref, want *translate.Copy) {
	needs := []controller.Ref{controller.NamespaceRef(user.Namespace)}
	for _, ref := range want.Needs {
		needs = append(needs, controller.Ref{Resource: ref.Resource, Namespace: user.Namespace, Name: ref.Name})
	}
	for _, name := range want.Accounts {
		needs = append(needs, controller.Ref{Resource: kinds.ServiceAccounts, Namespace: user.Namespace, Name: name})
	}
	t.needs.Declare(user, needs, want.Tokens...)
}

// forget is for an object that is no longer translated.
func (t translation) forget(ref controller.Ref) {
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

// respectCluster leaves alone what must not change now, or is the cluster's to set.
func (t translation) respectCluster(ctx context.Context, o *object, want *translate.Copy) error {
	running := o.copy.Content
	switch reinjection := want.Reinjection(running); {
	case reinjection == translate.Forbidden, reinjection == translate.Rollout && !t.rollouts.Enter(o.Ref):
		want.KeepInjection(running, controller.Owned(o.copy).Extract(running.Object))
	case reinjection == translate.NoReinjection && translate.RolledOut(running):
		t.rollouts.Leave(o.Ref)
	}
	want.KeepGrown(running)
	if want.KeepMoved(running) {
		want.Object.SetResourceVersion(o.copy.ResourceVersion)
	}
	if o.copy.Managers == nil || !o.copy.Managers.Scaled {
		return nil
	}
	for _, cached := range t.autoscalers.In(o.Namespace) {
		autoscaler, err := t.autoscalers.Whole(ctx, cached)
		if err != nil {
			return err
		}
		if autoscaler.Text("spec.scaleTargetRef.kind") == running.GetKind() && autoscaler.Text("spec.scaleTargetRef.name") == o.Name {
			unstructured.RemoveNestedField(want.Object.Object, "spec", "replicas")
		}
	}
	return t.autoscalers.Listed(o.Namespace)
}

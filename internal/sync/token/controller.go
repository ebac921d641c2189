// Package token keeps what the agent itself gives to Pods: a Secret for each ServiceAccount and audience, whose
// token it renews, and the ConfigMaps with upstream's CA and the namespace's name. Upstream, it keeps the anchor to
// which a namespace's tokens are bound.
package token

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	scope      *workspace.Scope
	resources  *workspace.Resources
	namespaces watch.Store
	target     *workspace.Target
	needs      *needs.Graph
	usage      *needs.Usage
	issuer     issuer
}

// Memo is what is remembered of an object between reconciles.
type Memo struct {
	repairs workspace.Repairs
	unused  needs.UnusedSince
	issued  time.Time
}

// object is one reconcile's knowledge.
type object struct {
	workspace.Ref
	*queue.Turn[Memo]
	resource *workspace.Resource
	have     *apply.Object
}

// New returns a Controller.
func New(views *workspace.Views, peers Peers) *Controller {
	return &Controller{
		scope: views.Scope, resources: views.Resources, namespaces: views.Upstream.Namespaces.Store, target: views.Target, needs: peers.Needs, usage: peers.Usage,
		issuer: issuer{
			accounts: views.Upstream.Accounts, translator: views.Translator, applier: views.Applier, needs: peers.Needs,
			endpoint: peers.Endpoint, expiries: peers.Expiries, lifetime: views.Options.TokenLifetime.Duration,
		},
	}
}

// Reconcile keeps an object for as long as something needs it.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	if !c.scope.Serves(ref.Namespace) {
		return nil
	}
	o := &object{Ref: ref, Turn: turn, resource: c.resources.Get(ref.Resource)}
	facts, err := c.observe(ctx, o)
	if err != nil {
		return err
	}
	err = c.act(ctx, o, plan.DecideOwn(facts))
	if workspace.LabelOf(o.resource.Upstream.Get(o.Namespace, o.Name)).Includes(c.target.Name) && err == nil {
		return &queue.Problem{Err: translate.ErrReserved, Reason: api.ReasonInvalid}
	}
	return err
}

func (c *Controller) act(ctx context.Context, o *object, action plan.Action) error {
	switch action {
	case plan.Sync:
		return c.sync(ctx, o)
	case plan.DeleteCopy:
		return o.resource.Cluster.Delete(ctx, o.have.Object, metav1.DeletePropagationBackground)
	}
	o.Memo = Memo{unused: o.Memo.unused}
	c.needs.Declare(o.Ref, nil)
	c.issuer.expiries.set(o.Ref, time.Time{})
	return nil
}

func (c *Controller) observe(ctx context.Context, o *object) (f plan.OwnFacts, err error) {
	if o.resource == nil {
		return f, watch.ErrNotListed
	}
	if o.have, err = o.resource.Cluster.LoadOwn(ctx, o.Namespace, o.Name); err == nil {
		err = o.resource.Listed(o.Namespace)
	}
	ns := c.namespaces.Get("", o.Namespace)
	f = plan.OwnFacts{Paused: c.target.Spec().Paused, Ending: ns == nil || ns.Deleting, Exists: o.have != nil, Needed: c.needs.Needed(o.Ref)}
	if err != nil || f.Needed || !f.Exists {
		c.usage.Forget(o.Ref)
		o.Memo.unused = needs.UnusedSince{}
		return f, err
	}
	var again time.Duration
	f.InUse, again, err = c.usage.InUse(ctx, o.Ref, &o.Memo.unused)
	o.After(again)
	return f, err
}

func (c *Controller) sync(ctx context.Context, o *object) error {
	switch o.Ref {
	case c.issuer.anchorOf(o.Namespace):
		return c.makeAnchor(ctx, o)
	case workspace.Ref{Resource: kinds.ConfigMaps, Namespace: o.Namespace, Name: translate.CAConfigMap}:
		return c.issuer.applyText(ctx, o, corev1.ServiceAccountRootCAKey, string(c.issuer.endpoint().CA))
	case workspace.Ref{Resource: kinds.ConfigMaps, Namespace: o.Namespace, Name: translate.NamespaceConfigMap}:
		return c.issuer.applyText(ctx, o, corev1.ServiceAccountNamespaceKey, o.Namespace)
	}
	return c.issuer.applyToken(ctx, o)
}

// makeAnchor makes the empty upstream Secret to which a namespace's tokens are bound. The SyncTarget owns it, so
// deleting that revokes them all.
func (c *Controller) makeAnchor(ctx context.Context, o *object) error {
	if o.resource.Upstream.Get(o.Namespace, o.Name) != nil {
		return nil
	}
	// The anchors' going may be the first sign that the SyncTarget was deleted.
	if err := c.target.Confirm(ctx); err != nil {
		return err
	}
	anchor := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret"}}
	anchor.SetNamespace(o.Namespace)
	anchor.SetName(o.Name)
	anchor.SetLabels(map[string]string{api.LabelTarget: ""})
	anchor.SetOwnerReferences([]metav1.OwnerReference{c.target.Get().Reference()})
	_, err := o.resource.Upstream.Create(ctx, anchor)
	if apierrors.IsAlreadyExists(err) {
		return queue.ErrStale
	}
	return err
}

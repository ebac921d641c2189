package syncer

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// down brings the copy up to date: finalizer, namespace, dependencies and identity, then the apply.
func (p *pass) down(ctx context.Context) error {
	want, err := p.translate(ctx)
	if err != nil {
		return err
	}
	if err := p.hold(ctx); err != nil {
		return err
	}
	change := p.live.compare(want)
	// Without a status subresource, our own status writes raise the generation, and would never end.
	if change == (difference{}) && p.resource.served.UpstreamStatus && generationOf(want.Object) != generationOf(p.live.Unstructured) {
		change.edited = true
	}
	if change != (difference{}) {
		if err := p.prepare(ctx, want); err != nil {
			return err
		}
		behind := !p.live.exists() || generationOf(want.Object) != generationOf(p.live.Unstructured) || p.resource.Role == kinds.Dependency && change.edited
		if p.live, err = p.apply(ctx, p.resource.copies, want, p.live, change, p.memo); err != nil {
			return err
		}
		if p.facts.Copy, p.copySeen = (&plan.Copy{Linked: true}), time.Now(); behind {
			p.agent.metrics.Synced(metrics.Down, p.key.resource, p.cached.Seen)
		}
	}
	return p.reclaim(ctx)
}

func generationOf(copied *unstructured.Unstructured) string {
	generation, _, _ := unstructured.NestedString(copied.Object, "metadata", "annotations", api.AnnotationUpstreamGeneration)
	return generation
}

func (p *pass) translate(ctx context.Context) (*translate.Copy, error) {
	if p.isFixture(p.key.resource, p.key.name) {
		return nil, blocked(reasonConflict, "the cluster's operator keeps an object of that name in each namespace: rename it")
	}
	source := p.original
	if p.resource.Role == kinds.Dependency && p.cached.Target == nil && p.placedDependency() {
		source = source.DeepCopy()
		_ = unstructured.SetNestedField(source.Object, p.Target, "metadata", "labels", api.LabelTarget)
	}
	want, err := p.translator().Down(p.resource.Kind, source, p.account)
	if err != nil {
		return nil, blocked(reasonInvalid, "%w", err)
	}
	// An object that runs once has been given all that it will ever get from its ServiceAccount.
	missing := len(want.Missing) > 0 && (!p.resource.RunOnce || !p.live.exists())
	if p.live.exists() && !missing {
		if err := p.respectCluster(ctx, want); err != nil {
			return nil, err
		}
	}
	p.declareNeeds(want)
	if missing {
		return nil, blocked(reasonWaiting, "the ServiceAccount %s does not exist in the workspace: create it", want.Missing[0])
	}
	return want, nil
}

func (p *pass) account(name string) *corev1.ServiceAccount {
	var account corev1.ServiceAccount
	if o := p.upstream.accounts.Get(p.key.namespace, name); o == nil || o.Into(&account) != nil {
		return nil
	}
	return &account
}

func (p *pass) declareNeeds(want *translate.Copy) {
	needs := []key{namespaceKey(p.key.namespace)}
	for _, token := range want.Tokens {
		k := key{kinds.Secrets, p.key.namespace, token.SecretName()}
		m, unlock := p.memos.lock(k)
		m.token = token
		unlock()
	}
	for _, ref := range want.Needs {
		needs = append(needs, key{ref.Resource, p.key.namespace, ref.Name})
	}
	for _, name := range want.Accounts {
		needs = append(needs, key{kinds.ServiceAccounts, p.key.namespace, name})
	}
	p.declare(p.key, needs)
}

// respectCluster leaves alone what must not change now, or is the cluster's to set.
func (p *pass) respectCluster(ctx context.Context, want *translate.Copy) error {
	turn := rollout{p.session, p.key}
	switch reinjection := want.Reinjection(p.live.Unstructured); {
	case reinjection == translate.Forbidden, reinjection == translate.Rollout && !p.cluster.rollouts.Enter(turn):
		want.KeepInjection(p.live.Unstructured, p.live.owned().Extract(p.live.Object))
	case reinjection == translate.NoReinjection && translate.Settled(p.live.Unstructured):
		p.cluster.rollouts.Leave(turn)
	}
	want.KeepGrown(p.live.Unstructured)

	if p.live.managers == nil || !p.live.managers.Scaled {
		return nil
	}
	for _, o := range p.local.autoscalers.In(p.live.GetNamespace()) {
		if scales, err := p.scales(ctx, o); err != nil {
			return err
		} else if scales {
			unstructured.RemoveNestedField(want.Object.Object, "spec", "replicas")
		}
	}
	return nil
}

func (p *pass) scales(ctx context.Context, o *watch.Object) (bool, error) {
	if !o.Mentions(p.key.name) {
		return false, nil
	}
	u, err := p.local.autoscalers.load(ctx, o)
	if err != nil {
		return false, err
	}
	target, _, _ := unstructured.NestedStringMap(u.Object, "spec", "scaleTargetRef")
	return target["kind"] == p.live.GetKind() && target["name"] == p.key.name, nil
}

// hold puts the finalizer on the original. The write fails if the original has changed, so two clusters
// cannot both take it.
//
// A dependency that is only named gets none: kcp waits for the finalizers of its own kinds when it deletes
// a workspace, by which time the agent has lost its access.
func (p *pass) hold(ctx context.Context) error {
	held, originals := p.holds(p.cached), p.resource.originals
	needed := p.resource.Role != kinds.Dependency || p.placedDependency()
	switch {
	case needed && !held:
		return p.adopt(originals.setMetadata(ctx, p.original, "finalizers", append(p.original.GetFinalizers(), api.Finalizer(p.Target))))
	case held && !needed:
		return p.adopt(originals.setMetadata(ctx, p.original, "finalizers", p.othersFinalizers(p.original)))
	case held && !p.live.exists():
		// The cache could be behind a release or a start mark whose answer was lost.
		return p.confirmOriginal(ctx)
	}
	return nil
}

// adopt takes the answer to a write as the original's new state.
func (p *pass) adopt(original *unstructured.Unstructured, err error) error {
	if err == nil {
		p.original = original
	}
	return err
}

func (s *session) othersFinalizers(u *unstructured.Unstructured) []string {
	return slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return f == api.Finalizer(s.Target) })
}

// prepare puts in place what the copy needs, so that its Pods find it when they start.
func (p *pass) prepare(ctx context.Context, want *translate.Copy) error {
	if err := p.ensureNamespace(ctx, p.key.namespace); err != nil {
		return err
	}
	for _, ref := range want.Needs {
		if err := p.prepareNeed(ctx, key{ref.Resource, p.key.namespace, ref.Name}); err != nil {
			return fmt.Errorf("%s/%s: %w", ref.Resource, ref.Name, err)
		}
	}
	if !p.live.exists() {
		_, err := p.markClaims(ctx, p.original, "")
		return err
	}
	return nil
}

// prepareNeed does not wait for what upstream lacks: as in a plain cluster, the Pod does.
func (p *pass) prepareNeed(ctx context.Context, need key) error {
	r := p.session.resource(need.resource)
	if r == nil && !p.cluster.apis.all()[need.resource].synced || r != nil && !r.synced {
		return nil
	}
	if r == nil || !r.originals.Filled(need.namespace) || !r.copies.Filled(p.Map(need.namespace)) {
		return blocked(reasonWaiting, "that resource does not sync yet: see the SyncTarget's status")
	}
	if p.mirrors(r.originals.Get(need.namespace, need.name)) {
		return nil // a StatefulSet's claim, which is here already
	}
	err := p.reconcile(ctx, need)
	original, copied := r.originals.Get(need.namespace, need.name), r.copies.Get(p.Map(need.namespace), need.name)
	present := copied != nil && !copied.Deleting && (original == nil || api.Reserved(need.name) || copied.UpstreamUID == original.UID)
	switch {
	case r.Role == kinds.Claim && original != nil && !original.Deleting && !p.holds(original) && err == nil:
		return blocked(reasonWaiting, "its label %s places it elsewhere: give the claim and the workload one target", api.LabelTarget)
	case r.Role == kinds.Claim && original != nil && !p.holds(original):
		return err
	case present && !connect.Transient(err):
		return nil // If an edit of it was refused, that is its own trouble.
	case err == nil && original != nil && !original.Deleting && targetOf(original) != "":
		return errStale
	}
	return err
}

package onboard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/tree"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// cluster is one SyncTarget of the home, ready to be asked. It never changes.
type cluster struct {
	*api.SyncTarget
	selector labels.Selector
	needs    rights.Needs
	export   apibinding.Export
	// fault is a mistake in its settings. No workspace is selected or let go until that is mended.
	fault error
}

func newCluster(t *api.SyncTarget, homePath string) *cluster {
	w := t.Spec.Workspaces
	c := &cluster{SyncTarget: t, needs: rights.Declared(t.Name, *w), export: apibinding.Export(w.Export)}
	selector, err := labels.Parse(w.Selector)
	if err != nil {
		err = fmt.Errorf("spec.workspaces.selector: %w", err)
	} else if tree.Below(homePath, w.Under) {
		err = fmt.Errorf("spec.workspaces.under: the home lies below %s, so tenants' agents would get rights in it", w.Under)
	}
	c.selector, c.fault = selector, cmp.Or(err, c.export.Validate(), c.needs.Err())
	return c
}

// home caches the home.
type home struct {
	address
	server  *connect.Server
	notices *notice.Board

	targets, placements, secrets, reports apply.Client
	// orders hears when all workspaces may have to change.
	orders watch.Listeners[struct{}]

	mu     sync.Mutex
	byName map[string]*cluster
}

func newHome(ctx context.Context, server *connect.Server, id address, notices *notice.Board) *home {
	h := &home{
		address: id, server: server, notices: notices, byName: map[string]*cluster{},
		targets:    newClient(server, api.SyncTargets, watch.Config{}),
		placements: newClient(server, api.Placements, watch.Config{}),
		secrets:    newClient(server, workspace.Secrets, watch.Config{Selector: api.LabelCredential}),
		reports:    newClient(server, workspace.ConfigMaps, watch.Config{Selector: api.LabelReport, MetadataOnly: true}),
	}
	for _, cache := range h.caches() {
		cache.OnList(ctx, func(err error) {
			if err != nil {
				notices.Post(server.Explain(err))
			} else {
				h.orders.Notify(struct{}{})
			}
		})
	}
	h.targets.OnChange(ctx, h.targetChanged)
	h.placements.OnChange(ctx, func(watch.Change) { h.orders.Notify(struct{}{}) })
	return h
}

func (h *home) caches() []apply.Client {
	return []apply.Client{h.targets, h.placements, h.secrets, h.reports}
}

func (h *home) start(ctx context.Context) {
	for _, cache := range h.caches() {
		cache.Start(ctx)
	}
}

// listed returns nil once the home may be asked what it lacks.
func (h *home) listed() (err error) {
	for _, cache := range h.caches() {
		err = cmp.Or(err, cache.Listed(""))
	}
	return err
}

// targetChanged passes over a new status. It reads the cache, since the answer to a write may overtake the watch.
func (h *home) targetChanged(c watch.Change) {
	name := c.Latest().Name
	h.mu.Lock()
	before, t := h.byName[name], decode[api.SyncTarget](h.targets.Get("", name))
	switch {
	case t == nil || t.Spec.Workspaces == nil || t.DeletionTimestamp != nil || t.Unregistering():
		delete(h.byName, name)
	case before == nil || before.UID != t.UID || before.Generation != t.Generation || !maps.Equal(before.Labels, t.Labels) || c.Listed:
		h.byName[name] = newCluster(t, h.path)
	}
	changed := h.byName[name] != before
	h.mu.Unlock()
	if changed {
		h.orders.Notify(struct{}{})
	}
}

// clusters returns those that onboard works for, in the order of their names.
func (h *home) clusters() []*cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.byName), func(a, b *cluster) int { return cmp.Compare(a.Name, b.Name) })
}

// entry returns what has been left for a cluster's agent about a workspace, or nil.
func (h *home) entry(target, logicalCluster string) *mailbox.Entry {
	return entryIn(h.secrets.Get(mailbox.Namespace(target), mailbox.SecretName(logicalCluster)))
}

func entryIn(o *watch.Object) *mailbox.Entry {
	if secret := decode[corev1.Secret](o); secret != nil {
		return mailbox.Read(secret)
	}
	return nil
}

// leave stores an entry in place of any other for its workspace.
func (h *home) leave(ctx context.Context, target string, entry mailbox.Entry) error {
	want := entry.Secret(target)
	have := h.secrets.Get(want.Namespace, want.Name)
	if have == nil {
		_, err := apply.CreateTyped(ctx, h.secrets, want)
		return staleIfExists(err)
	}
	before := decode[corev1.Secret](have)
	next := before.DeepCopy()
	next.Annotations, next.Data = want.Annotations, want.Data
	return apply.Amend(ctx, h.secrets, have, before, next)
}

func staleIfExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return queue.ErrStale
	}
	return err
}

package controller

import (
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// NameServers are the Services of the workspaces' name servers, which are installed beside the agent.
type NameServers struct {
	watch.Store
	// Known hears when it is first known which there are.
	Known watch.Listeners[error]
	known atomic.Bool
}

// NewNameServers returns a cache that has a part for each.
func NewNameServers(ctx context.Context, server *connect.Server, namespace string) *NameServers {
	n := &NameServers{Store: NewClient(server, corev1.SchemeGroupVersion.WithResource(kinds.Services), watch.Config{
		Selector: api.LabelDNS, Scopes: []watch.Scope{inNamespace(namespace)}, Partition: func(_, name string) string { return name },
	}).Store}
	n.OnList(ctx, func(err error) {
		// An agent that may not look there was not installed with name servers.
		if (err == nil || apierrors.IsForbidden(err)) && !n.known.Swap(true) {
			n.Known.Notify(nil)
		}
	})
	return n
}

// OnChange calls a function when the name server of an origin comes or goes.
func (n *NameServers) OnChange(ctx context.Context, origin string, changed func()) {
	n.Part(api.DNSName(origin)).OnChange(ctx, func(c watch.Change) {
		if c.CameOrWent() {
			changed()
		}
	})
}

// Translator returns a function that gives a workspace's Translator its name server as that is now.
func (n *NameServers) Translator(t *translate.Translator) func() (*translate.Translator, error) {
	name := api.DNSName(t.Origin)
	own := n.Part(name)
	return func() (*translate.Translator, error) {
		if !n.known.Load() {
			return nil, watch.ErrNotListed
		}
		now := *t
		if service := own.Get(t.DNS.Namespace, name); service != nil && !t.Same {
			now.DNS.Address = service.Text("spec.clusterIP")
		}
		return &now, nil
	}
}

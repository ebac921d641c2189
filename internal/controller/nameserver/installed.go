package nameserver

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
)

// The notes that are kept of a Pod.
const (
	ready    = "ready"
	starting = "starting"
)

// Installed are the Services and Pods of all workspaces' name servers, which run beside the agent. A Pod's readiness
// stands for its answering, since an agent outside the cluster could send it no query.
type Installed struct {
	// Known hears when either cache has first been listed, or denied.
	Known watch.Listeners[error]

	namespace      string
	services, pods watch.Store
}

// NewInstalled returns caches that Start fills.
func NewInstalled(ctx context.Context, server *connect.Server, namespace string) *Installed {
	scopes := []watch.Scope{{Namespace: namespace}}
	i := &Installed{
		namespace: namespace,
		services:  controller.NewClient(server, corev1.SchemeGroupVersion.WithResource(kinds.Services), watch.Config{Selector: api.LabelDNS, Scopes: scopes}).Store,
		pods:      controller.NewClient(server, controller.Pods, watch.Config{Selector: api.LabelDNS, Scopes: scopes, Note: note, Trim: (*watch.Object).Metadata}).Store,
	}
	for _, cache := range []watch.Store{i.services, i.pods} {
		known := sync.OnceFunc(func() { i.Known.Notify(nil) })
		cache.OnList(ctx, func(err error) {
			if err == nil || apierrors.IsForbidden(err) {
				known()
			}
		})
	}
	return i
}

// Start keeps them current until the context ends.
func (i *Installed) Start(ctx context.Context) {
	i.services.Start(ctx)
	i.pods.Start(ctx)
}

// OnChange calls a function after each change to the name server of an origin.
func (i *Installed) OnChange(ctx context.Context, origin string, changed func()) {
	for _, cache := range []watch.Store{i.services, i.pods} {
		cache.OnChange(ctx, func(c watch.Change) {
			if serves(c.Before, origin) || serves(c.After, origin) {
				changed()
			}
		})
	}
}

// observe returns the address of an origin's name server, and all facts but whether it is Used.
func (i *Installed) observe(origin string) (address string, f plan.NameServerFacts, _ error) {
	// An agent that may not look for the Service was not installed with name servers.
	if err := i.services.Listed(i.namespace); err != nil && !apierrors.IsForbidden(err) {
		return "", f, watch.ErrNotListed
	}
	service := i.services.Get(i.namespace, api.DNSName(origin))
	if service == nil {
		return "", f, nil
	}
	err := i.pods.Listed(i.namespace)
	if f.Unchecked = apierrors.IsForbidden(err); err != nil && !f.Unchecked {
		return "", f, watch.ErrNotListed
	}
	created, _ := time.Parse(time.RFC3339, service.Text("metadata.creationTimestamp")) // The server wrote it.
	f.Installed, f.Age = true, time.Since(created)
	for _, pod := range i.pods.All() {
		if serves(pod, origin) && !pod.Deleting {
			f.Ready, f.Starting = f.Ready || slices.Contains(pod.Notes, ready), f.Starting || slices.Contains(pod.Notes, starting)
		}
	}
	return service.Text("spec.clusterIP"), f, nil
}

func serves(o *watch.Object, origin string) bool {
	label, _ := o.Mark(api.LabelDNS)
	return label == origin
}

func note(o *watch.Object) []string {
	var pod struct {
		Status corev1.PodStatus `json:"status"`
	}
	if o.Into(&pod) != nil {
		return nil
	}
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	failed := func(c corev1.ContainerStatus) bool {
		return c.RestartCount > 0 || c.State.Terminated != nil || c.State.Waiting != nil && c.State.Waiting.Reason != "ContainerCreating"
	}
	switch {
	case slices.ContainsFunc(pod.Status.Conditions, isReady):
		return []string{ready}
	case slices.ContainsFunc(pod.Status.ContainerStatuses, failed):
		return nil
	}
	return []string{starting}
}

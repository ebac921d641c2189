package dns

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/names"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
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

	namespace string
	services  *Services
	pods      watch.Store

	// listed counts the caches that have been, or were denied.
	listed atomic.Int32

	mu sync.RWMutex
	// notes has those of each Pod, by its label and then its name.
	notes   map[string]map[string][]string
	changes watch.Listeners[string]
}

// NewInstalled returns caches that Start fills.
func NewInstalled(ctx context.Context, server *connect.Server, namespace string) *Installed {
	i := &Installed{namespace: namespace, services: NewServices(ctx, server, namespace), notes: map[string]map[string][]string{}}
	i.pods = workspace.NewClient(server, workspace.Pods, watch.Config{
		Selector: api.LabelDNS, Scopes: []watch.Scope{{Namespace: namespace}}, Note: note, Trim: (*watch.Object).Metadata,
	}).Store
	i.pods.OnChange(ctx, i.podChanged)
	for _, cache := range []watch.Store{i.services.Store, i.pods} {
		known := sync.OnceFunc(func() { i.listed.Add(1); i.Known.Notify(nil) })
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

func (i *Installed) podChanged(c watch.Change) {
	before, _ := c.Before.Mark(api.LabelDNS)
	after, _ := c.After.Mark(api.LabelDNS)
	i.mu.Lock()
	if delete(i.notes[before], c.Latest().Name); len(i.notes[before]) == 0 {
		delete(i.notes, before)
	}
	if c.After != nil && !c.After.Deleting {
		if i.notes[after] == nil {
			i.notes[after] = map[string][]string{}
		}
		i.notes[after][c.After.Name] = c.After.Notes
	}
	i.mu.Unlock()
	for _, label := range slices.Compact([]string{before, after}) {
		i.changes.Notify(label)
	}
}

// OnChange calls a function now, and after each change to the name server of an origin.
func (i *Installed) OnChange(ctx context.Context, origin string, changed func()) {
	var last atomic.Value
	i.services.Changes.Add(ctx, func(backend names.Backend) {
		if own := i.services.Of(origin); last.Swap(own) != own || backend == own.Backend {
			changed()
		}
	})
	i.changes.Add(ctx, func(label string) {
		if label != "" && label == i.services.Of(origin).Pods {
			changed()
		}
	})
	changed()
}

// observe returns an origin's Service, and all facts but whether it is Used.
func (i *Installed) observe(origin string) (service names.Service, f plan.NameServerFacts, _ error) {
	if i.listed.Load() < 2 {
		return service, f, watch.ErrNotListed
	}
	// An agent that may not look for the Service was not installed with name servers.
	if service = i.services.Of(origin); service.Origin == "" {
		return service, f, nil
	}
	f.Installed, f.Age, f.Unchecked = true, time.Since(service.Created), i.pods.Listed(i.namespace) != nil
	f.PortTaken, f.PortsDiffer = i.services.Owner(service.Backend).Origin != origin, service.PortsDiffer
	i.mu.RLock()
	defer i.mu.RUnlock()
	for _, notes := range i.notes[service.Pods] {
		f.Ready, f.Starting = f.Ready || slices.Contains(notes, ready), f.Starting || slices.Contains(notes, starting)
	}
	return service, f, nil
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

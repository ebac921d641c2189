package dns

import (
	"context"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// The notes that are kept of a Pod.
const (
	noteReady    = "ready"
	noteStarting = "starting"
)

// Cluster is what all workspaces share: the DNS Services and the name server's Pods in the agent's namespace. A Pod's readiness
// stands for its answering, since an agent outside the cluster could send it no question.
type Cluster struct {
	namespace string
	services  *Services
	pods      apply.Client
	// choosingPort is held from the choice of a port until the cache has the Service that claims it.
	choosingPort sync.Mutex
}

// NewCluster returns caches that Start fills.
func NewCluster(ctx context.Context, server *connect.Server, namespace string) *Cluster {
	pods := watch.Config{
		Selector: api.LabelDNS, Scopes: []watch.Scope{{Namespace: namespace}}, Note: notePod,
		Trim: func(o *watch.Object) *watch.Object {
			return o.Only("metadata.labels", "metadata.annotations", "spec.imagePullSecrets", "status.podIPs")
		},
	}
	return &Cluster{namespace: namespace, services: NewServices(ctx, server, namespace), pods: workspace.NewClient(server, workspace.Pods, pods)}
}

// Start keeps the caches current until the context ends.
func (c *Cluster) Start(ctx context.Context) {
	c.services.Start(ctx)
	c.pods.Start(ctx)
}

// onChange calls a function after each change to a Service or a Pod that has one of these values of api.LabelDNS.
func (c *Cluster) onChange(ctx context.Context, changed func(), values ...string) {
	listener := func(change watch.Change) {
		before, _ := change.Before.Mark(api.LabelDNS)
		after, _ := change.After.Mark(api.LabelDNS)
		if slices.Contains(values, before) || slices.Contains(values, after) {
			changed()
		}
	}
	c.services.OnChange(ctx, listener)
	c.pods.OnChange(ctx, listener)
}

// listed returns nil once the caches may be asked what is absent.
func (c *Cluster) listed() error {
	return queue.Worst(workspace.Listed(c.services.Client, c.namespace), workspace.Listed(c.pods, c.namespace))
}

// podsOf returns the Pods that have one of these values of api.LabelDNS, and are not being deleted.
func (c *Cluster) podsOf(values ...string) []*watch.Object {
	return slices.DeleteFunc(c.pods.All(), func(o *watch.Object) bool {
		value, _ := o.Mark(api.LabelDNS)
		return o.Deleting || !slices.Contains(values, value)
	})
}

func (c *Cluster) readinessOf(value string) readiness {
	best := noPods
	for _, pod := range c.podsOf(value) {
		switch {
		case slices.Contains(pod.Notes, noteReady):
			return ready
		case slices.Contains(pod.Notes, noteStarting):
			best = starting
		default:
			best = max(best, failed)
		}
	}
	return best
}

// hostsImageOf returns the image that some ready Pods name in api.AnnotationHostsImage. It returns nothing if they have pull secrets,
// which a workspace's Pods would lack.
func (c *Cluster) hostsImageOf(value string) (image string) {
	for _, o := range c.podsOf(value) {
		var pod struct {
			Annotations map[string]string             `json:"annotations"`
			PullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
		}
		if slices.Contains(o.Notes, noteReady) && o.Into(&pod) == nil && len(pod.PullSecrets) == 0 {
			image = max(image, pod.Annotations[api.AnnotationHostsImage])
		}
	}
	return image
}

// deleteDeployment deletes one in the agent's namespace, and with it all that it owns.
func (c *Cluster) deleteDeployment(ctx context.Context, name string) error {
	server := c.pods.Server
	err := server.Metadata.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(c.namespace).Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return server.Explain(err)
}

func notePod(o *watch.Object) []string {
	var pod struct {
		Status corev1.PodStatus `json:"status"`
	}
	if o.Into(&pod) != nil {
		return nil
	}
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	hasFailed := func(c corev1.ContainerStatus) bool {
		return c.RestartCount > 0 || c.State.Terminated != nil || c.State.Waiting != nil && c.State.Waiting.Reason != "ContainerCreating"
	}
	switch {
	case slices.ContainsFunc(pod.Status.Conditions, isReady):
		return []string{noteReady}
	case slices.ContainsFunc(pod.Status.ContainerStatuses, hasFailed):
		return nil
	}
	return []string{noteStarting}
}

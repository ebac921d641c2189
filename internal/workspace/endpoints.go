package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Endpoint is a port of a Pod in the cluster.
type Endpoint struct {
	Pod  Relative
	Port int32
}

// Endpoints does for a request to a Service what the cluster's proxy would, but only ever picks a Pod of the workspace's.
type Endpoints struct {
	resources *Resources
	lineage   *Lineage
}

// NewEndpoints returns those of a workspace.
func NewEndpoints(views *Views) Endpoints { return Endpoints{views.Resources, views.Lineage} }

// Listed returns nil once the caches can tell which Pods a namespace has, and whose they are.
func (p Endpoints) Listed(namespace string) error {
	err := p.resources.Started()
	for _, r := range p.resources.All() {
		err = queue.Worst(err, r.Cluster.Listed(namespace))
	}
	return err
}

// Pick takes a port of the Service by its number or name.
func (p Endpoints) Pick(ctx context.Context, namespace, name string, servicePort intstr.IntOrString) (Endpoint, error) {
	service, port, err := p.service(ctx, namespace, name, servicePort)
	if err != nil {
		return Endpoint{}, err
	}
	r := p.resources.Get(kinds.Pods)
	if r == nil {
		return Endpoint{}, errors.New("the agent neither syncs nor mirrors Pods: see its --mirror")
	}
	var ready []Endpoint
	for _, o := range r.Cluster.In(namespace) {
		var pod corev1.Pod
		if o.Into(&pod) != nil || !labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			continue
		}
		number := portIn(&pod, port)
		own, _ := p.lineage.Descends(ctx, namespace, Relative{Object: o, Resource: r})
		if own && number != 0 && !o.Deleting && (isReady(&pod) || service.Spec.PublishNotReadyAddresses) {
			ready = append(ready, Endpoint{Relative{o, r}, number})
		}
	}
	if len(ready) == 0 {
		return Endpoint{}, errors.New("it has no ready Pod of this workspace")
	}
	return ready[rand.N(len(ready))], nil
}

// service returns the copy, and the port that one of its own stands for in its Pods.
func (p Endpoints) service(ctx context.Context, namespace, name string, asked intstr.IntOrString) (service corev1.Service, _ intstr.IntOrString, _ error) {
	r := p.resources.Get(kinds.Services)
	if r == nil {
		return service, intstr.IntOrString{}, errors.New("the agent does not sync Services yet")
	}
	copied, err := r.Cluster.LoadOwn(ctx, namespace, name)
	if copied != nil {
		err = copied.Into(&service)
	}
	i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return (asked == intstr.FromInt32(port.Port) || asked == intstr.FromString(port.Name)) && port.Protocol == corev1.ProtocolTCP
	})
	switch {
	case err != nil:
	case copied == nil:
		err = errors.New("it is not in the cluster")
	case len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		err = errors.New("it selects no Pods, and the agent calls nothing else")
	case i < 0:
		err = fmt.Errorf("it has no port %s", cmp.Or(asked.String(), "without a name"))
	default:
		return service, service.Spec.Ports[i].TargetPort, nil
	}
	return service, intstr.IntOrString{}, err
}

// portIn returns zero for a name that the Pod does not have.
func portIn(pod *corev1.Pod, port intstr.IntOrString) int32 {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, named := range container.Ports {
			if port.Type == intstr.String && named.Name == port.StrVal {
				return named.ContainerPort
			}
		}
	}
	return port.IntVal
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

package dns

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

const (
	// servicePort is the port to which Pods send their questions.
	servicePort = 53
	// relayPort is the port at which Pods expect their API server.
	relayPort = 443
)

// Backend is where a Service leads.
type Backend = translate.DNSBackend

// Service is a workspace's DNS Service. The zero value stands for one that does not exist.
type Service struct {
	Origin string
	// Address is empty if the Service is headless or of the type ExternalName. Such a Service keeps its workspace off the name server.
	Address string
	// Server is the URL at which the workspace's Pods reach kcp. The name server leaves its host name alone.
	Server string
	// Backend is where it leads, and Next is where it is about to lead.
	Backend, Next Backend
	// Relay is the port of the Backend's Pods that passes connections on to the Server, or zero.
	Relay int
	// PortsDiffer says that TCP leads to another port than UDP, as it does after a strategic merge patch has changed the port.
	PortsDiffer bool
	Created     time.Time
}

// ServiceLabels returns the labels of a workspace's Service. `syncer unregister` finds the Service by them.
func ServiceLabels(target, origin string) labels.Set {
	return labels.Merge(install.Labels(target), labels.Set{api.LabelDNS: origin, install.LabelComponent: install.WorkspaceName(origin)})
}

// serviceOf returns the zero Service unless the object has one origin in both its name and its label.
func serviceOf(s *corev1.Service) Service {
	origin := s.Labels[api.LabelDNS]
	if s.Name != api.DNSName(origin) {
		return Service{}
	}
	found := Service{Origin: origin, Server: s.Annotations[api.AnnotationServer], Created: s.CreationTimestamp.Time}
	if s.Spec.ClusterIP != corev1.ClusterIPNone {
		found.Address = s.Spec.ClusterIP
	}
	found.Backend.Pods = s.Spec.Selector[api.LabelDNS]
	if len(s.Spec.Ports) > 0 {
		found.Backend.Port = s.Spec.Ports[0].TargetPort.IntValue()
	}
	found.PortsDiffer = slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool {
		return p.Port == servicePort && p.TargetPort.IntValue() != found.Backend.Port
	})
	if i := slices.IndexFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == relayPort }); i > 0 {
		found.Relay = s.Spec.Ports[i].TargetPort.IntValue()
	}
	pods, port, _ := strings.Cut(s.Annotations[api.AnnotationNextBackend], ":")
	if number, err := strconv.Atoi(port); err == nil {
		found.Next = Backend{Pods: pods, Port: number}
	}
	return found
}

// Claim returns the Backend that is to answer for the workspace. It is claimed before the Service moves, so that the port is
// open by the time that questions arrive.
func (s Service) Claim() Backend { return cmp.Or(s.Next, s.Backend) }

// claims returns its Claim, and the Backend of its Relay if it has one.
func (s Service) claims() []Backend {
	if s.Relay == 0 {
		return []Backend{s.Claim()}
	}
	return []Backend{s.Claim(), s.relay()}
}

func (s Service) relay() Backend { return Backend{Pods: s.Backend.Pods, Port: s.Relay} }

// precedes reports whether a Service has the better right to a Backend that both claim. The older one has.
func (s Service) precedes(other Service) bool {
	return cmp.Or(s.Created.Compare(other.Created), cmp.Compare(s.Origin, other.Origin)) < 0
}

// writeTo sets the fields of an object that the agent keeps, and leaves the others as they are.
func (s Service) writeTo(object *corev1.Service) {
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, api.AnnotationServer, s.Server)
	delete(object.Annotations, api.AnnotationNextBackend)
	if s.Next != (Backend{}) {
		object.Annotations[api.AnnotationNextBackend] = fmt.Sprintf("%s:%d", s.Next.Pods, s.Next.Port)
		return
	}
	target := intstr.FromInt(s.Backend.Port)
	object.Spec.Selector = map[string]string{api.LabelDNS: s.Backend.Pods}
	object.Spec.Ports = []corev1.ServicePort{
		{Name: "dns", Protocol: corev1.ProtocolUDP, Port: servicePort, TargetPort: target},
		{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: servicePort, TargetPort: target},
		{Name: "https", Protocol: corev1.ProtocolTCP, Port: relayPort, TargetPort: intstr.FromInt(s.Relay)},
	}
}

// FreePort returns the port that follows from an origin, or else the next that is not taken. It returns zero if all are taken.
func FreePort(origin string, taken map[int]bool) int {
	const count = api.LastDNSPort - api.FirstDNSPort + 1
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(origin))
	for i := range count {
		if port := api.FirstDNSPort + (int(hash.Sum32()%count)+i)%count; !taken[port] {
			return port
		}
	}
	return 0
}

package names

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// The ports of a shared name server lie below those that Linux gives to outgoing queries.
const (
	FirstPort = 10000
	LastPort  = 32767
)

// FreePort returns an origin's usual port, or else the next that is not taken. It returns zero if all are.
func FreePort(origin string, taken map[int]bool) int {
	const count = LastPort - FirstPort + 1
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(origin))
	for i := range count {
		if port := FirstPort + (int(hash.Sum32()%count)+i)%count; !taken[port] {
			return port
		}
	}
	return 0
}

// Backend is where a Service leads: the value of api.LabelDNS on some Pods, and a port of theirs.
type Backend struct {
	Pods string
	Port int
}

// Service is that of one workspace's name server.
type Service struct {
	Origin, Address, Server string
	Backend
	// PortsDiffer says that TCP leads elsewhere than UDP. A strategic merge patch takes both ports 53 for the first.
	PortsDiffer bool
	Created     time.Time
}

// ServiceOf reads one. It has no Origin unless that is in both its name and its label.
func ServiceOf(s *corev1.Service) Service {
	origin := s.Labels[api.LabelDNS]
	if s.Name != api.DNSName(origin) {
		return Service{}
	}
	found := Service{Origin: origin, Address: s.Spec.ClusterIP, Server: s.Annotations[api.AnnotationServer], Created: s.CreationTimestamp.Time}
	if found.Pods = cmp.Or(s.Spec.Selector[api.LabelDNS], origin); len(s.Spec.Ports) > 0 {
		found.Port = s.Spec.Ports[0].TargetPort.IntValue()
	}
	found.PortsDiffer = slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == 53 && p.TargetPort.IntValue() != found.Port })
	return found
}

// Shared reports whether its Pods serve other workspaces too.
func (s Service) Shared() bool { return s.Pods != s.Origin }

// Precedes reports whether it has the better right to a Backend that both name. A workspace that is served stays so.
func (s Service) Precedes(other Service) bool {
	return cmp.Or(s.Created.Compare(other.Created), cmp.Compare(s.Origin, other.Origin)) < 0
}

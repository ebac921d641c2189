package network

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// In an overlay network, a node reaches the Pods of another from the address of its tunnel. Calico writes that on the
// Node. Flannel, which marks its Nodes too, takes the first address of the node's range for Pods.
var calicoTunnels = []string{
	"projectcalico.org/IPv4IPIPTunnelAddr", "projectcalico.org/IPv4VXLANTunnelAddr", "projectcalico.org/IPv4WireguardInterfaceAddr",
	"projectcalico.org/IPv6VXLANTunnelAddr", "projectcalico.org/IPv6WireguardInterfaceAddr",
}

const flannelMark = "flannel.alpha.coreos.com/backend-type"

// hosts follows the addresses of the nodes and the API servers. They are in no namespace, so no selector can allow them.
type hosts struct {
	caches []apply.Client
}

func newHosts(ctx context.Context, views *workspace.Views) hosts {
	const purpose = "addresses"
	servers := views.Cluster.Noted(ctx, purpose, discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), noting(serverAddresses),
		watch.Scope{Namespace: metav1.NamespaceDefault, Name: "kubernetes"})
	nodes := views.Cluster.Noted(ctx, purpose, corev1.SchemeGroupVersion.WithResource("nodes"), noting(nodeAddresses))
	views.Health.Require(ctx, servers, nodes)
	return hosts{[]apply.Client{servers, nodes}}
}

func (h hosts) cidrs() (all []string, _ error) {
	for _, cache := range h.caches {
		if err := cache.Listed(metav1.NamespaceDefault); err != nil {
			return nil, err
		}
		for _, o := range cache.All() {
			all = append(all, o.Notes...)
		}
	}
	return all, nil
}

// onChange calls a function whenever cidrs may have another answer.
func (h hosts) onChange(ctx context.Context, changed func()) {
	for _, cache := range h.caches {
		cache.OnList(ctx, func(error) { changed() })
		cache.OnAnyChange(ctx, func(c watch.Change) {
			if !c.Listed && !slices.Equal(notes(c.Before), notes(c.After)) {
				changed()
			}
		})
	}
}

func notes(o *watch.Object) []string {
	if o == nil {
		return nil
	}
	return o.Notes
}

// noting returns a function that gives an object's addresses as CIDRs, without those from which no Pod can be reached.
func noting[T any](addresses func(*T) []string) func(*watch.Object) []string {
	return func(o *watch.Object) []string {
		var object T
		_ = o.Into(&object) // What cannot be read has no address.
		return asCIDRs(addresses(&object))
	}
}

func asCIDRs(addresses []string) (cidrs []string) {
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text); err == nil && address.IsGlobalUnicast() {
			address = address.Unmap()
			cidrs = append(cidrs, netip.PrefixFrom(address, address.BitLen()).String())
		}
	}
	return sortedSet(cidrs)
}

func nodeAddresses(node *corev1.Node) (addresses []string) {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	for _, key := range calicoTunnels {
		addresses = append(addresses, node.Annotations[key])
	}
	for _, cidr := range node.Spec.PodCIDRs {
		if pods, err := netip.ParsePrefix(cidr); err == nil && node.Annotations[flannelMark] != "" {
			addresses = append(addresses, pods.Masked().Addr().String())
		}
	}
	return addresses
}

func serverAddresses(slice *discoveryv1.EndpointSlice) (addresses []string) {
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	return addresses
}

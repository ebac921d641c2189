package network

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestNodeAddresses(t *testing.T) {
	for manifest, want := range map[string]string{
		`{status: {addresses: [{type: InternalIP, address: 10.0.0.1}, {type: ExternalIP, address: "2001:db8::1"}, {type: Hostname, address: 10.0.0.2}]}}`: "10.0.0.1/32 2001:db8::1/128",
		`{status: {addresses: [{type: InternalIP, address: 127.0.0.1}, {type: InternalIP, address: nonsense}]}}`:                                          "",
		// Calico ignores this range, so its first address may be a Pod's.
		`{metadata: {annotations: {projectcalico.org/IPv4VXLANTunnelAddr: 10.1.77.0}}, spec: {podCIDRs: [10.1.2.0/24]}}`: "10.1.77.0/32",
		`{metadata: {annotations: {flannel.alpha.coreos.com/backend-type: vxlan}}, spec: {podCIDRs: [10.1.2.0/24]}}`:     "10.1.2.0/32",
	} {
		var node corev1.Node
		if err := yaml.Unmarshal([]byte(manifest), &node); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(asCIDRs(nodeAddresses(&node)), " "); got != want {
			t.Errorf("%s: got %q, want %q", manifest, got, want)
		}
	}
}

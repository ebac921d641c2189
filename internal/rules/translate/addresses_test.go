package translate

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestOnlyOwnAndAllowedAddressesGoDown(t *testing.T) {
	allowing := *translator
	allowing.EndpointRanges = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	const slice = `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, endpoints: [{addresses: [%q]}]}`
	for address, kept := range map[string]bool{
		"10.0.0.1": true, "192.0.2.9": true, "10.0.0.2": false, "::ffff:10.0.0.2": false, "010.0.0.1": false, "db.example.com": false, "": false,
	} {
		original := parse(t, fmt.Sprintf(slice, address))
		got, foreign := allowing.Reachable(kindOf(t, original), original, func(address string) bool { return address == "10.0.0.1" })
		if (got.Object["endpoints"] != nil) != kept || (foreign == nil) != kept {
			t.Errorf("%q: got %v, without %v", address, got, []string(foreign))
		}
	}
}

func TestOnlyARunningPodWithANetworkHasAddresses(t *testing.T) {
	for pod, count := range map[string]int{
		`{status: {phase: Running, podIPs: [{ip: a}, {ip: b}]}}`:                   2,
		`{status: {phase: Succeeded, podIPs: [{ip: a}]}}`:                          0,
		`{spec: {hostNetwork: true}, status: {phase: Running, podIPs: [{ip: a}]}}`: 0,
	} {
		if got := PodAddresses(parse(t, pod)); len(got) != count {
			t.Errorf("%s: got %v", pod, got)
		}
	}
}

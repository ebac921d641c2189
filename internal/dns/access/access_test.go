package access

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

var shared, coreDNS = labels.Set{"dns": "all"}, labels.Set{"dns": "own"}

// parse returns nil for an empty text.
func parse(t *testing.T, text string) (spec *networkingv1.NetworkPolicySpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestEgressIsAddedWhereOnlyPort53IsAllowed(t *testing.T) {
	server := NameServer{Namespace: "agent", Pods: shared, Port: 12345, Aliases: []labels.Set{coreDNS}, Addresses: []netip.Addr{netip.MustParseAddr("10.0.0.53")}}
	const (
		policy = `{podSelector: {matchLabels: {app: db}}, policyTypes: [Egress], egress: [%s]}`
		udp    = `ports: [{protocol: UDP, port: 53}]`
		agent  = `namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: agent}}`
		to     = `to: [{` + agent + `, podSelector: {matchLabels: {dns: all}}}]`
	)
	for rules, protocols := range map[string]string{
		``:                           "",
		`{}`:                         "",
		`{` + udp + `}`:              "UDP",
		`{ports: [{port: 53}]}`:      "TCP",
		`{ports: [{port: 443}]}`:     "",
		`{ports: [{protocol: UDP}]}`: "",
		`{ports: [{protocol: UDP, port: dns}, {port: dns-tcp}]}`: "UDP TCP",
		`{ports: [{protocol: UDP, port: 1, endPort: 1023}]}`:     "UDP",
		`{ports: [{protocol: UDP, port: 1, endPort: 20000}]}`:    "",
		`{` + to + `}`:              "",
		`{` + to + `, ` + udp + `}`: "UDP",
		`{` + udp + `}, {` + to + `, ports: [{protocol: UDP, port: 12345}]}`: "",
		`{to: [{` + agent + `, podSelector: {matchLabels: {dns: own}}}]}`:    "UDP TCP",
		`{to: [{` + agent + `, podSelector: {matchLabels: {dns: other}}}]}`:  "",
		`{to: [{podSelector: {}}], ` + udp + `}`:                             "",

		`{to: [{namespaceSelector: {matchLabels: {team: platform}}}], ` + udp + `}`:                 "UDP",
		`{to: [{namespaceSelector: {matchLabels: {team: shop}}}]}`:                                  "",
		`{to: [{namespaceSelector: {matchLabels: {team: shop}}}]}, {` + to + `, ` + udp + `}`:       "UDP",
		`{to: [{namespaceSelector: {matchLabels: {kcp-syncer.dev/origin: a}}}], ` + udp + `}`:       "",
		`{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: b}}}], ` + udp + `}`: "",
		`{to: [{ipBlock: {cidr: 10.0.0.0/8}}], ` + udp + `}`:                                        "UDP",
		`{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}], ` + udp + `}`:                   "",
	} {
		var ports []string
		for protocol := range strings.FieldsSeq(protocols) {
			ports = append(ports, `{port: 12345, protocol: `+protocol+`}`)
		}
		var want *networkingv1.NetworkPolicySpec
		if ports != nil {
			want = parse(t, fmt.Sprintf(policy, `{`+to+`, ports: [`+strings.Join(ports, ", ")+`]}`))
		}
		if diff := cmp.Diff(want, server.Egress(*parse(t, fmt.Sprintf(policy, rules)))); diff != "" {
			t.Errorf("[%s] (-want +got):\n%s", rules, diff)
		}
	}
	if added := server.Egress(*parse(t, `{policyTypes: [Ingress], egress: [{`+udp+`}]}`)); added != nil {
		t.Errorf("a policy whose egress rules have no effect gets %v, which would restrict its Pods", added)
	}
}

func TestIngressIsAddedForThoseWhoCouldAskCoreDNS(t *testing.T) {
	const (
		from  = `from: [{namespaceSelector: {matchLabels: {tenant: "yes"}}}]`
		udp   = `{protocol: UDP, port: 10000, endPort: 32767}`
		tcp   = `{protocol: TCP, port: 10000, endPort: 32767}`
		added = `{podSelector: {matchLabels: {dns: all}}, policyTypes: [Ingress], ingress: `
	)
	for policy, want := range map[string]string{
		`{policyTypes: [Egress]}`:  ``,
		`{policyTypes: [Ingress]}`: ``,
		`{policyTypes: [Ingress], podSelector: {matchLabels: {dns: own}}, ingress: [{}]}`:                   ``,
		`{policyTypes: [Ingress], podSelector: {matchLabels: {dns: all}}}`:                                  added + `[{ports: [` + udp + `, ` + tcp + `]}]}`,
		`{policyTypes: [Ingress], ingress: [{` + from + `, ports: [{protocol: UDP, port: 53}]}]}`:           added + `[{` + from + `, ports: [` + udp + `]}]}`,
		`{policyTypes: [Ingress], ingress: [{ports: [{port: 8080}]}, {` + from + `, ports: [{port: 53}]}]}`: added + `[{` + from + `, ports: [` + tcp + `]}]}`,
	} {
		got := Ingress([]networkingv1.NetworkPolicySpec{*parse(t, policy)}, shared, []labels.Set{coreDNS, coreDNS})
		if diff := cmp.Diff(parse(t, want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", policy, diff)
		}
	}
}

package translate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

var nameServer = DNS{Address: "10.96.0.53", Backends: []DNSBackend{{Pods: "east.all", Port: 12345}}, Namespace: "agent", Domain: "k8s"}

func TestPodsUseTheNameServerUnlessTheyChoseAnother(t *testing.T) {
	const (
		start = `dnsPolicy: None, dnsConfig: {nameservers: [10.96.0.53], searches: [shop.svc.k8s, svc.k8s, k8s`
		plain = start + `], options: [{name: ndots, value: "5"}]}`
		own   = `options: [{name: ndots, value: "2"}]}`
	)
	// An empty result stands for no change.
	for given, want := range map[string]string{
		``:                        plain,
		`dnsPolicy: ClusterFirst`: plain,
		`hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet`: `hostNetwork: true, ` + plain,
		`dnsConfig: {searches: [svc.k8s, corp], ` + own:         start + `, corp], ` + own,
		`hostNetwork: true`:                     ``,
		`dnsPolicy: Default`:                    ``,
		`dnsPolicy: None`:                       ``,
		`dnsConfig: {nameservers: [192.0.2.1]}`: ``,
	} {
		if want == "" {
			want = given
		}
		spec := parse(t, "{"+given+"}").Object
		nameServer.use(spec, "shop")
		if diff := cmp.Diff(parse(t, "{"+want+"}").Object, spec); diff != "" {
			t.Errorf("{%s} (-want +got):\n%s", given, diff)
		}
	}
}

func TestSearchPathOfACutNamespaceLeadsToItsMappedName(t *testing.T) {
	long, spec := strings.Repeat("n", 60), map[string]any{}
	nameServer.use(spec, long)
	searches, _, _ := unstructured.NestedStringSlice(spec, "dnsConfig", "searches")
	searched, _, _ := strings.Cut(searches[0], ".")
	if got, want := searched+"-"+translator.Origin, translator.Map(long); got != want {
		t.Errorf("the server would ask for %s, not %s", got, want)
	}
}

func TestPolicyThatAllowsDNSReachesTheNameServers(t *testing.T) {
	const system = `namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}`
	added := parse(t, `{ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}, {protocol: UDP, port: 12345}, {protocol: TCP, port: 12345}], to: [
  {`+system+`, podSelector: {matchLabels: {k8s-app: kube-dns}}},
  {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: agent}}, podSelector: {matchLabels: {kcp-syncer.dev/dns: east.all}}}]}`).Object
	tr := translatorFor("kcp.example")
	tr.DNS = nameServer
	for egress, allowed := range map[string]bool{
		``:                                false,
		`{ports: [{port: 443}]}`:          false,
		`{to: [{podSelector: {}}]}`:       false,
		`{ports: [{port: 53}]}`:           true,
		`{ports: [{port: dns}]}`:          true,
		`{to: [{namespaceSelector: {}}]}`: true,
		`{to: [{` + system + `}]}`:        true,
		`{to: [{` + system + `, podSelector: {matchLabels: {k8s-app: kube-dns}}}]}`: true,
		`{to: [{` + system + `, podSelector: {matchLabels: {app: metrics}}}]}`:      false,
	} {
		copied := tr.mustDown(t, parse(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: shop},
  spec: {podSelector: {}, policyTypes: [Egress], egress: [`+egress+`]}}`)).Object
		rules := field.Path("spec.egress").Maps(copied.Object)
		if got := len(rules) > 0 && cmp.Equal(rules[len(rules)-1], added); got != allowed {
			t.Errorf("[%s] became %v", egress, rules)
		}
	}
}

func TestPolicyWhosePortsIncludeDNSKeepsItForThoseProtocols(t *testing.T) {
	const (
		system  = `to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]`
		listed  = `to: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [kube-system]}]}}]`
		private = `to: [{podSelector: {matchLabels: {app: db}}}]`
	)
	tr := translatorFor("kcp.example")
	tr.DNS = nameServer
	for rule, want := range map[string]string{
		system + `, ports: [{protocol: UDP}]`:                             "[UDP UDP]",
		system + `, ports: [{protocol: TCP}]`:                             "[TCP TCP]",
		system + `, ports: [{protocol: UDP, port: 1, endPort: 1024}]`:     "[UDP UDP]",
		listed + `, ports: [{protocol: UDP}, {port: 50, endPort: 53}]`:    "[UDP TCP UDP TCP]",
		system + `, ports: [{protocol: UDP, port: 1024, endPort: 65535}]`: "[]",
		system + `, ports: [{protocol: SCTP}]`:                            "[]",
		private + `, ports: [{protocol: UDP}]`:                            "[]",
	} {
		copied := tr.mustDown(t, parse(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: shop},
  spec: {podSelector: {}, policyTypes: [Egress], egress: [{`+rule+`}]}}`)).Object
		var protocols []any
		for _, added := range field.Path("spec.egress").Maps(copied.Object)[1:] {
			protocols = field.Path("ports[*].protocol").Values(added)
		}
		if got := fmt.Sprint(protocols); got != want {
			t.Errorf("{%s} allows the name servers by %s, and not by %s", rule, got, want)
		}
	}
}

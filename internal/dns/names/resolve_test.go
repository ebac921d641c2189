package names

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
)

// zone answers as CoreDNS does: it follows an alias, and leaves out one that leads nowhere.
type zone map[string]string

func (z zone) ask(question dns.Question) *dns.Msg {
	answer := &dns.Msg{Question: []dns.Question{question}}
	if z[question.Name] == "" {
		answer.Rcode = dns.RcodeNameError
	}
	var records []dns.RR
	for name := question.Name; z[name] != "" && len(records) < 8; name = strings.Fields(z[name])[1] {
		record, _ := dns.NewRR(name + " " + z[name])
		if records = append(records, record); record.Header().Rrtype == question.Qtype {
			answer.Answer = records
			break
		}
	}
	return answer
}

const svc = ".svc.k8s.local."

var cluster = zone{
	"kubernetes.default" + svc: "A 10.96.0.1",
	"proxy.kcp" + svc:          "A 10.96.0.2",
	"web.shop" + svc:           "A 10.96.0.3",
	"metrics.watch" + svc:      "A 10.96.0.4",
	"gateway.example.":         "CNAME lb.example.",
	"lb.example.":              "A 192.0.2.1",

	"web.shop-1a2b3c4d" + svc:      "A 10.96.1.1",
	"db.bank-1a2b3c4d" + svc:       "A 10.96.1.2",
	"to-web.app-1a2b3c4d" + svc:    "CNAME web.shop" + svc,
	"to-db.app-1a2b3c4d" + svc:     "CNAME db.bank" + svc,
	"twice.app-1a2b3c4d" + svc:     "CNAME to-db.app" + svc,
	"to-api.app-1a2b3c4d" + svc:    "CNAME kubernetes.default" + svc,
	"metrics.app-1a2b3c4d" + svc:   "CNAME metrics.watch" + svc,
	"outside.app-1a2b3c4d" + svc:   "CNAME lb.example.",
	"ping.app-1a2b3c4d" + svc:      "CNAME pong.app" + svc,
	"pong.app-1a2b3c4d" + svc:      "CNAME ping.app" + svc,
	"proxy.kcp-99999999" + svc:     "A 10.96.2.1",
	"metrics.watch-99999999" + svc: "CNAME metrics.watch" + svc,

	"kubernetes.default-99999999" + svc: "A 10.96.2.2",
}

// lookUp returns the address at which a resolver would arrive, or else the answer's code.
func lookUp(rules Rules, name string, kind uint16) string {
	rules.Domain = "k8s.local"
	answer := NewRewriter(rules).Resolve(dns.Question{Name: name + svc, Qtype: kind, Qclass: dns.ClassINET}, cluster.ask)
	name += svc
	for _, record := range answer.Answer {
		if record.Header().Name != name || dns.Field(record, 1) == name {
			return "a broken chain"
		}
		if name = dns.Field(record, 1); record.Header().Rrtype == kind {
			return name
		}
	}
	return dns.RcodeToString[answer.Rcode]
}

func TestAnExternalNameMeansTheWorkspacesServiceFirst(t *testing.T) {
	for name, want := range map[string]string{
		"to-web.app": "10.96.1.1", "to-db.app": "10.96.1.2", "twice.app": "10.96.1.2", "to-api.app": "192.0.2.9",
		"metrics.app": "10.96.0.4", "outside.app": "192.0.2.1", "ping.app": "NOERROR", "missing.app": "NXDOMAIN",
	} {
		if got := lookUp(Rules{Origin: "1a2b3c4d", Server: "https://192.0.2.9"}, name, dns.TypeA); got != want {
			t.Errorf("%s leads to %s, and not to %s", name, got, want)
		}
	}
	if got := lookUp(Rules{Origin: "99999999"}, "metrics.watch", dns.TypeA); got != "10.96.0.4" {
		t.Errorf("an alias of its namesake in the cluster leads to %s", got)
	}
}

func TestKubernetesLeadsToTheWorkspacesAPIServer(t *testing.T) {
	const own, relay = "1a2b3c4d", "10.96.0.53"
	for name, test := range map[string]struct {
		rules Rules
		kind  uint16
		want  string
	}{
		"an address":               {Rules{Origin: own, Server: "https://192.0.2.9/clusters/a", Relay: relay}, dns.TypeA, "192.0.2.9"},
		"another family":           {Rules{Origin: own, Server: "https://192.0.2.9"}, dns.TypeAAAA, "NOERROR"},
		"IPv6":                     {Rules{Origin: own, Server: "https://[2001:db8::1]:443"}, dns.TypeAAAA, "2001:db8::1"},
		"a name":                   {Rules{Origin: own, Server: "https://gateway.example"}, dns.TypeA, "192.0.2.1"},
		"a Service of the cluster": {Rules{Origin: own, Server: "https://proxy.kcp"}, dns.TypeA, "10.96.0.2"},
		"another port":             {Rules{Origin: own, Server: "https://proxy.kcp:6443", Relay: relay}, dns.TypeA, relay},
		"an unknown name":          {Rules{Origin: own, Server: "https://missing.example"}, dns.TypeA, "SERVFAIL"},
		"default passed through":   {Rules{Origin: own, Server: "https://192.0.2.9", Passthrough: []string{"default"}}, dns.TypeA, "192.0.2.9"},
		"a user's own Service":     {Rules{Origin: "99999999", Server: "https://192.0.2.9"}, dns.TypeA, "10.96.2.2"},
	} {
		if got := lookUp(test.rules, "kubernetes.default", test.kind); got != test.want {
			t.Errorf("with %s, it leads to %s, and not to %s", name, got, test.want)
		}
	}
}

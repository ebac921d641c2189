package names

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
)

var rewriter = NewRewriter(Rules{Origin: "1a2b3c4d", Domain: "k8s.local", Server: "https://Proxy.kcp:6443", Passthrough: []string{"vault"}})

func TestQuestionsGetTheOrigin(t *testing.T) {
	// An empty result stands for no change.
	for name, want := range map[string]string{
		"web.shop.svc.k8s.local.":                            "web.shop-1a2b3c4d.svc.k8s.local.",
		"wEb.SHop.svc.K8s.local.":                            "web.shop-1a2b3c4d.svc.k8s.local.",
		"_http._tcp.web.shop.svc.k8s.local.":                 "_http._tcp.web.shop-1a2b3c4d.svc.k8s.local.",
		"10-0-0-1.shop.pod.k8s.local.":                       "10-0-0-1.shop-1a2b3c4d.pod.k8s.local.",
		"web.shop-99999999.svc.k8s.local.":                   "web.shop-99999999-1a2b3c4d.svc.k8s.local.",
		"other.kcp.svc.k8s.local.":                           "other.kcp-1a2b3c4d.svc.k8s.local.",
		"web.shop-1a2b3c4d.svc.k8s.local.":                   "",
		"proxy.kcp.svc.k8s.local.":                           "",
		"active.vault.svc.k8s.local.":                        "",
		"shop.svc.k8s.local.":                                "",
		"web.shop.svc.k8sxlocal.":                            "",
		"WWW.example.com.":                                   "",
		"web." + strings.Repeat("n", 55) + ".svc.k8s.local.": "",
	} {
		if got := rewriter.Down(name); got != want && (want != "" || got != name) {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestAnswersLoseIt(t *testing.T) {
	question := dns.Question{Name: "DB.shop.svc.k8s.local.", Qtype: dns.TypeSRV}
	for given, want := range map[string]string{
		"db.shop-1a2b3c4d.svc.k8s.local. SRV 0 0 80 db-0.db.shop-1a2b3c4d.svc.k8s.local.": "DB.shop.svc.k8s.local. SRV 0 0 80 db-0.db.shop.svc.k8s.local.",
		"db.shop-1a2b3c4d.svc.k8s.local. CNAME db.bank-1a2b3c4d.svc.k8s.local.":           "DB.shop.svc.k8s.local. CNAME db.bank.svc.k8s.local.",
		"db-0.db.shop-1a2b3c4d.svc.k8s.local. A 10.0.0.1":                                 "db-0.db.shop.svc.k8s.local. A 10.0.0.1",
		"www.example.com. A 192.0.2.1":                                                    "www.example.com. A 192.0.2.1",
	} {
		record, _ := dns.NewRR(given)
		wanted, _ := dns.NewRR(want)
		answer := &dns.Msg{Extra: []dns.RR{record}}
		if rewriter.Up(answer, question); record.String() != wanted.String() || answer.Question[0] != question {
			t.Errorf("%s became %s", given, answer)
		}
	}
}

func TestReverseLookupsNameNoNeighbour(t *testing.T) {
	const own, neighbour = "db-0.db.shop-1a2b3c4d.svc.k8s.local.", "db.bank-99999999.svc.k8s.local."
	for given, want := range map[string]string{
		own:                               own,
		neighbour:                         "",
		neighbour + " " + own:             own,
		"DB.bank-99999999.SVC.K8s.local.": "",
		"db.bank-1a2b3c4d-99999999.svc.k8s.local.": "",
		"10-0-0-1.bank-99999999.pod.k8s.local.":    "",
		"active.vault.svc.k8s.local.":              "active.vault.svc.k8s.local.",
		"www.example.com.":                         "www.example.com.",
	} {
		answer := &dns.Msg{}
		for name := range strings.FieldsSeq(given) {
			answer.Answer = append(answer.Answer, &dns.PTR{Ptr: name})
		}
		rewriter.Conceal(answer)
		var got []string
		for _, record := range answer.Answer {
			got = append(got, record.(*dns.PTR).Ptr)
		}
		if strings.Join(got, " ") != want || (answer.Rcode == dns.RcodeNameError) != (want == "") {
			t.Errorf("%s became %q, with the code %d", given, got, answer.Rcode)
		}
	}
}

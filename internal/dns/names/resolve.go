package names

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// mostAliases bounds a chain of ExternalName Services.
const mostAliases = 8

// Ask puts a question to the cluster's DNS. A failure is an answer too.
type Ask func(dns.Question) *dns.Msg

// Resolve answers a question of one of the workspace's Pods.
func (w *Rewriter) Resolve(question dns.Question, ask Ask) *dns.Msg {
	return w.resolve(question, ask, nil)
}

// resolve takes the names whose aliases have led to this question.
func (w *Rewriter) resolve(question dns.Question, ask Ask, chain []string) *dns.Msg {
	mapped := question
	mapped.Name = w.Down(question.Name)
	answer := ask(mapped)
	w.Conceal(answer)
	if mapped == question {
		return answer
	}
	w.Up(answer, question)
	switch {
	case answer.Rcode == dns.RcodeNameError && len(answer.Answer) == 0 && strings.EqualFold(question.Name, w.apiName):
		w.leadToAPIServer(answer, ask) // The workspace has no Service of its own with this name.
	case asksForAddress(question):
		w.followAlias(answer, ask, append(chain, strings.ToLower(question.Name)))
	}
	return answer
}

func asksForAddress(question dns.Question) bool {
	return question.Qtype == dns.TypeA || question.Qtype == dns.TypeAAAA
}

// followAlias makes an ExternalName mean the workspace's Service of that name. If the workspace has none, the cluster's answer
// stands, since an ExternalName is also how a workspace names a Service of the cluster's.
func (w *Rewriter) followAlias(answer *dns.Msg, ask Ask, chain []string) {
	question, alias := answer.Question[0], aliasIn(answer)
	if len(answer.Answer) == 0 && answer.Rcode == dns.RcodeSuccess && !answer.Truncated {
		// CoreDNS leaves out an alias whose target it does not find.
		alias = aliasIn(w.resolve(dns.Question{Name: question.Name, Qtype: dns.TypeCNAME, Qclass: question.Qclass}, ask, nil))
	}
	switch {
	case alias == nil || w.Down(alias.Target) == alias.Target:
		return
	case strings.EqualFold(alias.Target, question.Name):
		// It names its namesake in the cluster, whose records now have the question's name.
		answer.Answer = slices.DeleteFunc(answer.Answer, func(record dns.RR) bool { return record == alias })
		return
	case len(chain) > mostAliases || slices.Contains(chain, strings.ToLower(alias.Target)):
		return
	}
	question.Name = alias.Target
	if target := w.resolve(question, ask, chain); target.Rcode != dns.RcodeNameError {
		answer.Rcode, answer.Truncated = target.Rcode, target.Truncated
		answer.Answer, answer.Ns = append([]dns.RR{alias}, target.Answer...), target.Ns
	}
}

// aliasIn returns the alias of the name that was asked for, or nil.
func aliasIn(answer *dns.Msg) *dns.CNAME {
	for _, record := range answer.Answer {
		if alias, isAlias := record.(*dns.CNAME); isAlias && strings.EqualFold(alias.Hdr.Name, answer.Question[0].Name) {
			return alias
		}
	}
	return nil
}

// leadToAPIServer turns the answer that kubernetes.default does not exist into the addresses of the workspace's API server.
func (w *Rewriter) leadToAPIServer(answer *dns.Msg, ask Ask) {
	question := answer.Question[0]
	answer.Rcode = dns.RcodeSuccess
	if !asksForAddress(question) {
		return
	}
	addresses, found := w.apiAddresses(question, ask)
	if !found {
		answer.Rcode = dns.RcodeServerFailure
	}
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: question.Qclass, Ttl: 5}
	for _, address := range addresses {
		switch {
		case address.Is4() && question.Qtype == dns.TypeA:
			answer.Answer, answer.Ns = append(answer.Answer, &dns.A{Hdr: header, A: address.AsSlice()}), nil
		case address.Is6() && question.Qtype == dns.TypeAAAA:
			answer.Answer, answer.Ns = append(answer.Answer, &dns.AAAA{Hdr: header, AAAA: address.AsSlice()}), nil
		}
	}
}

// apiAddresses looks the server's host up as a Pod would: first as a Service of the cluster, and then as it is written.
func (w *Rewriter) apiAddresses(question dns.Question, ask Ask) (addresses []netip.Addr, found bool) {
	if address, err := netip.ParseAddr(w.apiHost); err == nil {
		return []netip.Addr{address.Unmap()}, true
	}
	for _, name := range []string{w.apiService, w.apiHost} {
		if name == "" {
			continue
		}
		question.Name = dns.Fqdn(name)
		answer := ask(question)
		if answer.Rcode == dns.RcodeNameError {
			continue
		}
		for _, record := range answer.Answer {
			if record.Header().Rrtype != question.Qtype {
				continue
			}
			if address, err := netip.ParseAddr(dns.Field(record, 1)); err == nil {
				addresses = append(addresses, address)
			}
		}
		return addresses, answer.Rcode == dns.RcodeSuccess
	}
	return nil, false
}

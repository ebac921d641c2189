package server

import (
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"github.com/kcp-syncer/syncer/internal/dns/names"
)

const (
	// questionsAtOnce keeps one workspace's flood from taking the memory of all.
	questionsAtOnce = 500
	// answerWithin leaves time for a second server, before a resolver asks again.
	answerWithin = 2 * time.Second
)

// forwarder answers one workspace's questions by asking the cluster's DNS.
type forwarder struct {
	servers []string
	rules   atomic.Pointer[names.Rewriter]
	asking  atomic.Int32
}

// ServeDNS gets only messages with one question.
func (f *forwarder) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	defer f.asking.Add(-1)
	if f.asking.Add(1) > questionsAtOnce || len(query.Question) != 1 {
		_ = w.WriteMsg(new(dns.Msg).SetRcode(query, dns.RcodeRefused))
		return
	}
	network := w.LocalAddr().Network()
	answer := f.ask(network, query)
	size := dns.MaxMsgSize
	if network == "udp" {
		size = dns.MinMsgSize
		if extension := query.IsEdns0(); extension != nil {
			size = int(extension.UDPSize())
		}
	}
	answer.Truncate(size)
	_ = w.WriteMsg(answer) // A resolver that hears nothing asks again.
}

// ask goes the way that the question came, so that a truncated answer sends the resolver to TCP.
func (f *forwarder) ask(network string, query *dns.Msg) *dns.Msg {
	rules, question, mapped := f.rules.Load(), query.Question[0], query.Copy()
	mapped.Id, mapped.Question[0].Name = dns.Id(), rules.Down(question.Name)
	if _, valid := dns.IsDomainName(mapped.Question[0].Name); !valid {
		return new(dns.Msg).SetRcode(query, dns.RcodeNameError) // The origin has made it too long.
	}
	client := dns.Client{Net: network, Timeout: answerWithin}
	for _, server := range f.servers {
		answer, _, err := client.Exchange(mapped, server)
		if err != nil {
			continue
		}
		rules.Conceal(answer)
		if answer.Id = query.Id; mapped.Question[0] != question {
			rules.Up(answer, question)
		}
		return answer
	}
	return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
}

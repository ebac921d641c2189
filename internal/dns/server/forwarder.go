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
	answer := f.rules.Load().Resolve(query.Question[0], func(question dns.Question) *dns.Msg { return f.ask(network, query, question) })
	answer.Id = query.Id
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

// ask sends a query on with another question. It goes the way that the query came, so that a truncated answer sends the resolver to TCP.
func (f *forwarder) ask(network string, query *dns.Msg, question dns.Question) *dns.Msg {
	passed := query.Copy()
	passed.Id, passed.Question[0] = dns.Id(), question
	if _, valid := dns.IsDomainName(question.Name); !valid {
		return new(dns.Msg).SetRcode(passed, dns.RcodeNameError) // The origin has made it too long.
	}
	client := dns.Client{Net: network, Timeout: answerWithin}
	for _, server := range f.servers {
		if answer, _, err := client.Exchange(passed, server); err == nil {
			return answer
		}
	}
	return new(dns.Msg).SetRcode(passed, dns.RcodeServerFailure)
}

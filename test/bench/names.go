package main

import (
	"fmt"
	"net"
	"strconv"

	"github.com/miekg/dns"

	"github.com/kcp-syncer/syncer/internal/api"
)

const (
	// nameHost is not 127.0.0.1, where the lab keeps its ports.
	nameHost      = "127.0.0.2"
	firstNamePort = 12_000
)

// nameServer times lookups through the name server, among few workspaces and among many. The floor asks the cluster's DNS directly.
func nameServer(r *rig) {
	packets := got(net.ListenPacket("udp", net.JoinHostPort(nameHost, "0")))
	defer packets.Close()
	go func() { _ = dns.ActivateAndServe(nil, packets, dns.HandlerFunc(answerAll)) }() // It ends when its socket is closed.
	for _, count := range []int{10, 10 * *workspaces} {
		r.fresh(func() {
			r.down.createNamespace("agent", nil)
			each(count, func(i int) { r.down.create(services, nameService(i)) })
			r.rest()
			server := r.lab.NewProcess(r.cluster.Kubeconfig+".names.log", r.lab.Bin("syncer"), "name-server", target, "--to-kubeconfig="+r.cluster.Kubeconfig,
				"--agent-namespace=agent", "--listen="+net.JoinHostPort(nameHost, got(r.lab.FreePort())), "--forward="+packets.LocalAddr().String())
			defer server.Stop()
			portOf := func(i int) string { return net.JoinHostPort(nameHost, strconv.Itoa(firstNamePort+i%count)) }
			row := func(what string) string { return fmt.Sprintf("%d workspaces: %s", count, what) }
			r.results.add(row("until the name server answers for all, s"), agentName, seconds(func() {
				must(server.Start())
				for i := range count {
					until("the name server answers", func() bool { return lookUp(portOf(i)) == nil })
				}
			}))
			const lookups = 20_000
			for range *runs {
				for column, address := range map[string]func(int) string{floorName: func(int) string { return packets.LocalAddr().String() }, agentName: portOf} {
					r.results.add(row("a lookup, median, ms"), column, measure(func(i int) { must(lookUp(address(i))) }).percentile(50))
					r.results.add(row("lookups a second"), column, lookups/seconds(func() { each(lookups, func(i int) { must(lookUp(address(i))) }) }))
				}
			}
			r.results.add(row("the name server's peak memory, MiB"), agentName, peakMiB(server))
		})
	}
}

// answerAll stands in for the cluster's DNS.
func answerAll(w dns.ResponseWriter, query *dns.Msg) {
	answer := new(dns.Msg).SetReply(query)
	answer.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: query.Question[0].Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(10, 96, 0, 7)}}
	_ = w.WriteMsg(answer)
}

func lookUp(server string) error {
	answer, err := dns.Exchange(new(dns.Msg).SetQuestion("web.shop.svc.cluster.local.", dns.TypeA), server)
	if err == nil && len(answer.Answer) != 1 {
		err = fmt.Errorf("the answer is %v", answer)
	}
	return err
}

func nameService(i int) object {
	origin := fmt.Sprintf("%08d", i)
	return object{
		"apiVersion": "v1", "kind": "Service", "metadata": object{"name": api.DNSName(origin), "namespace": "agent", "labels": object{api.LabelDNS: origin}},
		"spec": object{"selector": object{api.LabelDNS: api.SharedDNS(target)}, "ports": []any{object{"port": int64(53), "targetPort": int64(firstNamePort + i)}}},
	}
}

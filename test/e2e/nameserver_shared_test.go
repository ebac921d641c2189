package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
)

// freeAddress is not on 127.0.0.1, where the lab keeps its ports by their UDP sockets.
func freeAddress(t *testing.T, env *harness.Env) (address, port string) {
	port, err := env.Lab.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return "127.0.0.2:" + port, port
}

// startEchoingDNS stands in for a cluster's. Its answer is the name that it was asked for, 100 times if that starts with many.
func startEchoingDNS(t *testing.T, env *harness.Env) string {
	address, _ := freeAddress(t, env)
	for _, network := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{Addr: address, Net: network, NotifyStartedFunc: func() { started <- nil }, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			answer, name := new(dns.Msg).SetReply(query), query.Question[0].Name
			for len(answer.Answer) == 0 || strings.HasPrefix(name, "many") && len(answer.Answer) < 100 {
				answer.Answer = append(answer.Answer, &dns.TXT{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeTXT, Class: dns.ClassINET}, Txt: []string{name}})
			}
			if network == "udp" {
				answer.Truncate(dns.MinMsgSize)
			}
			_ = w.WriteMsg(answer)
		})}
		go func() { started <- server.ListenAndServe() }()
		if err := <-started; err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Shutdown() })
	}
	return address
}

func applySharedService(home *harness.Side, origin, port string) {
	home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {%s: %q}, annotations: {%s: "https://kcp.front"}},
  spec: {selector: {%[2]s: east.all}, ports: [{port: 53, targetPort: %[5]s}]}}`, api.DNSName(origin), api.LabelDNS, origin, api.AnnotationServer, port))
}

// awaitAsked goes through Go's resolver, which refuses an answer to another question, and turns to TCP for one that was cut.
func awaitAsked(t *testing.T, address, name, want string) {
	t.Helper()
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	harness.Eventually(t, name+" is asked for as "+want, func() error {
		if got, err := resolver.LookupTXT(t.Context(), name); strings.Join(got, "") != want {
			return errors.Join(fmt.Errorf("the answer is %q", got), err)
		}
		return nil
	})
}

func TestSharedNameServerGivesEachWorkspaceItsOwnNames(t *testing.T) {
	env := harness.New(t)
	home := env.Down.In("shared-dns")
	home.Kubectl("create", "namespace", home.Namespace)
	probes, _ := freeAddress(t, env)
	silent, _ := freeAddress(t, env)
	first, firstPort := freeAddress(t, env)
	second, secondPort := freeAddress(t, env)
	applySharedService(home, "0000aaaa", firstPort)
	env.StartSyncer("name-server", "east", "--to-kubeconfig", env.Down.Kubeconfig, "--agent-namespace", home.Namespace, "--listen", probes,
		"--forward", silent+","+startEchoingDNS(t, env), "--dns-passthrough=vault")
	const web, domain = "web.shop.svc.cluster.local.", ".svc.cluster.local."
	awaitAsked(t, first, web, "web.shop-0000aaaa"+domain)
	awaitAsked(t, first, "many.shop"+domain, strings.Repeat("many.shop-0000aaaa"+domain, 100))
	for _, kept := range []string{"kcp.front" + domain, "active.vault" + domain, "www.example.com."} {
		awaitAsked(t, first, kept, kept)
	}

	t.Log("a workspace whose port is taken gets another, and no stranger's answers")
	env.StartAgent("--resources=deployments,networkpolicies", "--agent-namespace", home.Namespace)
	origin := env.Up.Get(eastTarget).Field(".status.origin")
	applySharedService(home, origin, firstPort)
	awaitAsked(t, "127.0.0.2:"+home.Await(dnsService(env), harness.Field(".spec.ports[*].protocol", "UDP TCP TCP")).Field(".spec.ports[0].targetPort"), web, "web.shop-"+origin+domain)
	awaitAsked(t, first, web, "web.shop-0000aaaa"+domain)
	up := env.Place("shop")
	applyDeployments(up, "web")
	up.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns}, spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}}`)
	down := env.Mapped("shop")

	t.Log("a port that was changed for UDP alone is changed for TCP too")
	home.Kubectl("patch", dnsService(env), "--type=json", `--patch=[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": `+secondPort+`}]`)
	home.Await(dnsService(env), harness.Field(".spec.ports[?(@.port==53)].targetPort", secondPort+" "+secondPort))
	awaitAsked(t, second, web, "web.shop-"+origin+domain)
	down.Await("deployment/web", resolvesBy(home.Get("service/"+api.DNSName(origin)).Field(".spec.clusterIP")))
	down.Await("networkpolicy/dns", harness.Contains(".spec.egress[-1].to", "east.all"), harness.Contains(".spec.egress[-1].ports[*].port", secondPort))

	home.Delete("service/" + api.DNSName("0000aaaa"))
	awaitAsked(t, first, web, "")
	awaitAsked(t, second, web, "web.shop-"+origin+domain)
}

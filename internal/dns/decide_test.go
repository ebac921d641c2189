package dns

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

var sharedPort, ownCoreDNS = Backend{Pods: "east.all", Port: 12345}, Backend{Pods: "1a2b3c4d", Port: 53}

func leadingTo(backend, next Backend) Service {
	return Service{Origin: "1a2b3c4d", Address: "10.0.0.53", Server: "https://kcp", Backend: backend, Next: next, Relay: 12346}
}

func TestStateAndNextStep(t *testing.T) {
	served, old, claiming := leadingTo(sharedPort, Backend{}), leadingTo(ownCoreDNS, Backend{}), leadingTo(ownCoreDNS, sharedPort)
	halfMoved, renamed, earlier := served, served, served
	halfMoved.PortsDiffer, renamed.Server, earlier.Relay = true, "https://other", 0
	for name, test := range map[string]struct {
		facts facts
		state State
		next  step
	}{
		"no name server":              {facts{}, absent, rest},
		"a Service with no address":   {facts{service: Service{Origin: "1a2b3c4d"}, pods: ready}, absent, rest},
		"a Pod that is starting":      {facts{pods: starting}, Starting, rest},
		"a Pod that takes too long":   {facts{pods: starting, waited: longestWait}, NeverAnswered, rest},
		"a Pod that has failed":       {facts{pods: failed}, NeverAnswered, rest},
		"a new workspace":             {facts{pods: ready}, Starting, create},
		"a Service that is refused":   {facts{pods: ready, waited: longestWait}, NeverAnswered, create},
		"all in order":                {facts{service: served, pods: ready}, Answering, rest},
		"an outage":                   {facts{service: served, pods: starting}, Down, rest},
		"a deleted name server":       {facts{service: served}, Down, rest},
		"a deleted Service":           {facts{service: served, deleted: true, pods: ready}, Down, restore},
		"one deleted in an outage":    {facts{service: renamed, deleted: true, pods: failed}, Down, rest},
		"a stranger's port":           {facts{service: served, pods: ready, portTaken: true, blocked: "a"}, Answering, changePort},
		"TCP at another port":         {facts{service: halfMoved, pods: ready}, Answering, repair},
		"another way to kcp":          {facts{service: renamed, pods: ready}, Answering, repair},
		"no relay":                    {facts{service: earlier, pods: ready}, Answering, repair},
		"a stranger's relay":          {facts{service: served, pods: ready, relayTaken: true}, Answering, repair},
		"CoreDNS alone":               {facts{service: old, coreDNS: ready}, Moving, rest},
		"CoreDNS, down":               {facts{service: old, coreDNS: failed, pods: ready}, Down, claimPort},
		"CoreDNS and the name server": {facts{service: old, coreDNS: ready, pods: ready}, Moving, claimPort},
		"a claim on a taken port":     {facts{service: claiming, coreDNS: ready, pods: ready, portTaken: true}, Moving, claimPort},
		"a policy in the way":         {facts{service: claiming, coreDNS: ready, pods: ready, blocked: "a"}, Moving, rest},
		"an outage before the move":   {facts{service: claiming, coreDNS: ready, pods: failed}, Moving, rest},
		"nothing in the way":          {facts{service: claiming, coreDNS: ready, pods: ready}, Moving, move},
		"an outage after the move":    {facts{service: served, coreDNS: ready, pods: failed}, Down, rest},
		"CoreDNS left over":           {facts{service: served, coreDNS: ready, pods: ready}, Answering, deleteCoreDNS},
	} {
		f := test.facts
		f.shared, f.server = sharedPort.Pods, "https://kcp"
		if f.state() != test.state || f.next() != test.next {
			t.Errorf("with %s, the state is %q and the next step is %d, and not %q and %d", name, f.state(), f.next(), test.state, test.next)
		}
	}
}

func TestAServiceReadsAsItWasWritten(t *testing.T) {
	object := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: api.DNSName("1a2b3c4d"), Labels: ServiceLabels("east", "1a2b3c4d")},
		Spec:       corev1.ServiceSpec{ClusterIP: "10.0.0.53"},
	}
	for _, want := range []Service{leadingTo(ownCoreDNS, Backend{}), leadingTo(ownCoreDNS, sharedPort), leadingTo(sharedPort, Backend{})} {
		want.writeTo(object)
		if got := serviceOf(object); got != want {
			t.Errorf("%+v reads as %+v", want, got)
		}
	}
}

func TestEachOriginGetsAPortOfItsOwn(t *testing.T) {
	taken := map[int]bool{}
	for i := range 2000 {
		port := FreePort(fmt.Sprint(i), taken)
		if taken[port] || port < api.FirstDNSPort || port > api.LastDNSPort {
			t.Fatalf("the origin %d gets the port %d", i, port)
		}
		taken[port] = true
	}
	for port := range api.LastDNSPort + 1 {
		taken[port] = true
	}
	if port := FreePort("last", taken); port != 0 {
		t.Errorf("with none left, it gets %d", port)
	}
}

func TestPoliciesAllowBothServersDuringAMove(t *testing.T) {
	for name, test := range map[string]struct {
		facts facts
		want  []Backend
	}{
		"before the claim":     {facts{service: leadingTo(ownCoreDNS, Backend{})}, []Backend{ownCoreDNS}},
		"before the move":      {facts{service: leadingTo(ownCoreDNS, sharedPort)}, []Backend{ownCoreDNS, sharedPort}},
		"after the move":       {facts{service: leadingTo(sharedPort, Backend{}), coreDNS: ready}, []Backend{ownCoreDNS, sharedPort}},
		"once CoreDNS is gone": {facts{service: leadingTo(sharedPort, Backend{})}, []Backend{sharedPort}},
	} {
		test.facts.shared = sharedPort.Pods
		if got := test.facts.settings(translate.DNS{}); got.Address != "10.0.0.53" || !slices.Equal(got.Backends, test.want) {
			t.Errorf("%s, the copies get %+v", name, got)
		}
	}
}

func TestStepsKeepTheAddressAndAPortThatIsFree(t *testing.T) {
	free := Backend{Pods: sharedPort.Pods, Port: 20000}
	served := leadingTo(sharedPort, Backend{})
	for name, test := range map[string]struct {
		facts facts
		want  Service
	}{
		"create":                  {facts{}, Service{Server: "https://kcp", Backend: free}},
		"restore":                 {facts{service: served, deleted: true}, served},
		"restore at a taken port": {facts{service: served, deleted: true, portTaken: true}, leadingTo(free, Backend{})},
		"change the port":         {facts{service: served, portTaken: true}, leadingTo(free, Backend{})},
		"repair":                  {facts{service: leadingTo(sharedPort, free)}, served},
		"claim":                   {facts{service: leadingTo(ownCoreDNS, Backend{})}, leadingTo(ownCoreDNS, free)},
		"move":                    {facts{service: leadingTo(ownCoreDNS, sharedPort)}, served},
	} {
		f := test.facts
		f.shared, f.server, f.pods = sharedPort.Pods, "https://kcp", ready
		if got := f.after(f.next(), free.Port); got != test.want {
			t.Errorf("%s: the Service becomes %+v", name, got)
		}
	}
}

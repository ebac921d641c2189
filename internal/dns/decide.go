package dns

import (
	"time"

	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

const (
	// longestWait is how long new workloads wait for the workspace's Service.
	longestWait = 2 * time.Minute
	// settleTime is what the nodes are given to act on a changed NetworkPolicy or Service. No API says when they have.
	settleTime = 10 * time.Second
)

// facts describe the name server as one workspace sees it.
type facts struct {
	service Service
	// deleted says that the Service is gone, and is only remembered. Running Pods still hold its address.
	deleted bool
	// shared is the value of api.LabelDNS on the name server's Pods, and server the URL at which the workspace's Pods reach kcp.
	shared, server string
	// pods is the readiness of the name server's Pods, and coreDNS that of the Pods which an earlier release gave the workspace.
	pods, coreDNS readiness
	// waited is for how long the Service has been awaited.
	waited time.Duration
	// portTaken says that an older Service claims the same Backend.
	portTaken bool
	// relayTaken says the same of the port of its Relay.
	relayTaken bool
	// hostsImage is the image by which Pods can write their /etc/hosts, or empty.
	hostsImage string
	// blocked names a NetworkPolicy that allows port 53 but not yet the port that the Service claims.
	blocked string
}

// readiness is that of the best of some Pods.
type readiness int

const (
	noPods readiness = iota
	failed
	starting
	ready
)

// State says whether a workspace's Pods get the name server, and why. It is the reason of the SyncTarget's condition.
type State string

// Pods get the name server exactly while the workspace's Service has an address, which is in the last three states.
const (
	// absent means that no name server is installed, or that the operator keeps the workspace off it.
	absent State = ""
	// Starting holds new workloads back. They would be replaced within seconds, or if they run once, never get the name server.
	Starting State = "Starting"
	// NeverAnswered leaves Pods with the cluster's DNS.
	NeverAnswered State = "NeverAnswered"
	Answering     State = "Answering"
	// Moving means that the Service still leads to the CoreDNS of an earlier release, which answers.
	Moving State = "Moving"
	// Down changes nothing, because switching to the cluster's DNS and back would replace every Pod twice.
	Down State = "Down"
)

func (f facts) state() State {
	exists := f.service.Origin != ""
	switch {
	case exists && f.service.Address == "", !exists && f.pods == noPods:
		return absent
	case !exists && f.pods >= starting && f.waited < longestWait:
		return Starting
	case !exists:
		return NeverAnswered
	case f.deleted:
		return Down
	case f.moved() && f.pods == ready:
		return Answering
	case !f.moved() && f.coreDNS == ready:
		return Moving
	}
	return Down
}

// moved reports whether the Service leads to the name server.
func (f facts) moved() bool { return f.service.Backend.Pods == f.shared }

// lacksRelay reports whether the Service needs a new port for its Relay.
func (f facts) lacksRelay() bool {
	return f.service.Relay == 0 || f.service.Relay == f.service.Backend.Port || f.relayTaken
}

// step is the next thing to do for a workspace.
type step int

const (
	rest step = iota
	// create makes the Service. It takes a ready Pod, so that Pods are never switched to a server that has never answered.
	create
	// restore makes a deleted Service again, with the address that it had.
	restore
	// changePort gives the Service a free port at once, since at its present one it gets another workspace's answers.
	changePort
	// repair writes the Service's ports and its annotation again.
	repair
	// claimPort begins a move. The name server opens the port, and the NetworkPolicies come to allow it.
	claimPort
	// move makes the Service lead to the port that it has claimed.
	move
	// deleteCoreDNS ends a move.
	deleteCoreDNS
)

func (f facts) next() step {
	switch s := f.service; {
	case s.Origin == "" && f.pods == ready:
		return create
	case f.deleted && f.pods == ready:
		return restore
	case f.deleted, s.Address == "":
		return rest
	case f.moved() && f.portTaken:
		return changePort
	case f.moved() && (s.PortsDiffer || s.Server != f.server || s.Next != Backend{} || f.lacksRelay()):
		return repair
	case f.pods != ready:
		return rest
	case f.moved() && f.coreDNS != noPods:
		return deleteCoreDNS
	case f.moved():
		return rest
	case s.Next.Pods != f.shared || f.portTaken:
		return claimPort
	case f.blocked == "":
		return move
	}
	return rest
}

// delay is for how long a step must have been the next one before it is taken. The delay of restore lets an operator delete the
// Services together with the name server.
func (s step) delay() time.Duration {
	if s == restore || s == move || s == deleteCoreDNS {
		return settleTime
	}
	return 0
}

// settings adds to the agent's settings what the workspace's copies are to get.
func (f facts) settings(dns translate.DNS) translate.DNS {
	dns.Address, dns.Starting, dns.HostsImage = f.service.Address, f.state() == Starting, f.hostsImage
	if dns.Address == "" {
		return dns
	}
	// NetworkPolicies go on allowing CoreDNS for as long as it runs, since some nodes may not have learnt of the move.
	if !f.moved() || f.coreDNS != noPods {
		dns.Backends = append(dns.Backends, Backend{Pods: f.service.Origin, Port: servicePort})
	}
	if claim := f.service.Claim(); claim.Pods == f.shared {
		dns.Backends = append(dns.Backends, claim)
	}
	return dns
}

// after returns the Service as a step leaves it. free is a port of the name server that no Service claims.
func (f facts) after(next step, free int) Service {
	s, fresh := f.service, Backend{Pods: f.shared, Port: free}
	s.Server, s.Next = f.server, Backend{}
	switch {
	case next == claimPort:
		s.Next = fresh
	case next == move:
		s.Backend = f.service.Next
	case next != repair && (!f.moved() || f.portTaken):
		s.Backend = fresh
	}
	return s
}

package plan

import "time"

// NameServerStartup is how long after its installation new workloads may wait for a name server that is starting.
const NameServerStartup = 2 * time.Minute

// NameServerFacts describe a workspace's name server.
type NameServerFacts struct {
	// Installed says that its Service exists, and Age for how long it has.
	Installed bool
	Age       time.Duration
	// Ready says that one of its Pods is, and Starting that one is on its way there, and has not failed.
	Ready, Starting bool
	// Unchecked says that the agent may not look at its Pods.
	Unchecked bool
	// PortTaken says that its Service leads to where another workspace's does, and would give that one's answers.
	PortTaken bool
	// PortsDiffer says that its Service sends questions over TCP to another port than those over UDP.
	PortsDiffer bool
	// Used says that it was Ready before, or that a copy has its address.
	Used bool
}

// NameServerState says whether Pods get the name server, and why. It is the reason of the SyncTarget's condition.
type NameServerState string

// The states.
const (
	NoNameServer NameServerState = ""
	// NameServerStarting holds new workloads back. They would roll within seconds, or if they run once, never get it.
	NameServerStarting NameServerState = "Starting"
	// NameServerNeverAnswered leaves Pods with the cluster's DNS.
	NameServerNeverAnswered NameServerState = "NeverAnswered"
	NameServerAnswering     NameServerState = "Answering"
	// NameServerDown changes nothing: to switch back would replace every Pod, twice.
	NameServerDown NameServerState = "Down"
	// NameServerPortTaken takes Pods off it, since no answer is better than a stranger's address.
	NameServerPortTaken NameServerState = "PortTaken"
	// NameServerPortsDiffer changes nothing either: most lookups work.
	NameServerPortsDiffer NameServerState = "PortsDiffer"
	// NameServerUnchecked takes the Service's word for it.
	NameServerUnchecked NameServerState = "Unchecked"
)

// InUse reports whether Pods get it.
func (s NameServerState) InUse() bool {
	return s == NameServerAnswering || s == NameServerDown || s == NameServerUnchecked || s == NameServerPortsDiffer
}

// DecideNameServer returns its state.
func DecideNameServer(f NameServerFacts) NameServerState {
	switch {
	case !f.Installed:
		return NoNameServer
	case f.PortTaken:
		return NameServerPortTaken
	case f.PortsDiffer && (f.Ready || f.Unchecked):
		return NameServerPortsDiffer
	case f.Unchecked:
		return NameServerUnchecked
	case f.Ready:
		return NameServerAnswering
	case f.Used:
		return NameServerDown
	case f.Starting && f.Age < NameServerStartup:
		return NameServerStarting
	}
	return NameServerNeverAnswered
}

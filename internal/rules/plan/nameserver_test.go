package plan

import "testing"

func TestDecideNameServer(t *testing.T) {
	for name, test := range map[string]struct {
		facts NameServerFacts
		want  NameServerState
		inUse bool
	}{
		"was removed":                {NameServerFacts{Ready: true, Used: true}, NoNameServer, false},
		"has no Pod that could run":  {NameServerFacts{Installed: true}, NameServerNeverAnswered, false},
		"is starting":                {NameServerFacts{Installed: true, Starting: true}, NameServerStarting, false},
		"takes too long to start":    {NameServerFacts{Installed: true, Starting: true, Age: NameServerStartup}, NameServerNeverAnswered, false},
		"has one of two Pods ready":  {NameServerFacts{Installed: true, Starting: true, Ready: true}, NameServerAnswering, true},
		"has a stranger's port":      {NameServerFacts{Installed: true, Ready: true, Used: true, PortTaken: true}, NameServerPortTaken, false},
		"was moved by half":          {NameServerFacts{Installed: true, Ready: true, PortsDiffer: true}, NameServerPortsDiffer, true},
		"is down":                    {NameServerFacts{Installed: true, Used: true}, NameServerDown, true},
		"is starting again":          {NameServerFacts{Installed: true, Used: true, Starting: true}, NameServerDown, true},
		"has Pods that are not seen": {NameServerFacts{Installed: true, Unchecked: true}, NameServerUnchecked, true},
	} {
		if got := DecideNameServer(test.facts); got != test.want || got.InUse() != test.inUse {
			t.Errorf("one that %s is %q, and whether it is in use is %t", name, got, got.InUse())
		}
	}
}

// Command bench measures the built agent between real kcp and a real kube-apiserver, on loopback and with no
// node. Beside it, on the same work, it measures the floor: plain clients that make only the writes which the
// job needs. With OCM_BIN set, it also measures Open Cluster Management's work agent, and with KARMADA_BIN, Karmada.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/test/lab"
)

var (
	runs       = flag.Int("runs", 3, "how often to run each scenario")
	only       = flag.String("only", "", "comma-separated scenarios to run; default all")
	out        = flag.String("out", "dist/bench", "folder for results.json, bench.svg and profiles")
	idle       = flag.Duration("idle", 5*time.Minute, "how long to count an idle agent's writes")
	workspaces = flag.Int("workspaces", 300, "how many workspaces the scenarios workspaces and onboarding have")
	objects    = flag.Int("objects", 10_000, "how many objects the scenarios mixed and wide have")
	clusters   = flag.Int("clusters", 100, "how many clusters the scenario clusters has")
	agentFlags = flag.String("agent-flags", "", "flags for the agent, separated by spaces, to try other settings")
)

type scenario struct {
	name string
	run  func(*rig)
	// repeats says that it is called once: it makes all of its runs in that call, or is too long for more than one.
	repeats bool
	// onRequest leaves it out of a run of all: it is for tuning, and fills rows of another.
	onRequest bool
}

var scenarios = []scenario{
	{name: "core", run: core},
	{name: "idle", run: idling, repeats: true},
	{name: "neighbour", run: neighbour},
	{name: "recovery", run: recovery},
	{name: "scale", run: scale},
	{name: "elsewhere", run: elsewhere, repeats: true},
	{name: "mixed", run: mixed, repeats: true},
	{name: "large", run: large},
	{name: "mirrors", run: mirrors, repeats: true},
	{name: "arrival", run: arrival, repeats: true},
	{name: "workspaces", run: manyWorkspaces, repeats: true},
	{name: "onboarding", run: onboarding, repeats: true},
	{name: "gateway", run: gateway, repeats: true},
	{name: "webhook", run: webhook, repeats: true},
	{name: "recommended", run: recommended, repeats: true},
	{name: "labelling", run: labelling, repeats: true},
	{name: "failover", run: failover, repeats: true},
	{name: "moves", run: movesAndStages, repeats: true},
	{name: "jobs", run: queueJobs, repeats: true},
	{name: "clusters", run: manyClusters, repeats: true},
	{name: "thousand", run: amongAThousand, repeats: true},
	{name: "spread", run: spread},
	{name: "wide", run: wide, repeats: true},
	{name: "names", run: nameServer, repeats: true},
	{name: "settings", run: settings, repeats: true},
	{name: "cold", run: cold, onRequest: true},
	{name: "profile", run: profile, onRequest: true},
}

func main() {
	flag.Parse()
	var chosen []scenario
	for _, name := range strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "bench: no scenario %q: see docs/internals/performance.md\n", name)
			os.Exit(2)
		}
		chosen = append(chosen, scenarios[i])
	}
	if chosen == nil {
		chosen = slices.DeleteFunc(scenarios, func(s scenario) bool { return s.onRequest })
	}
	// Each scenario starts servers of its own, so that none meets what another left.
	os.Exit(lab.Main(lab.Options{NoServers: true}, func(l *lab.Lab) int {
		var all results
		for _, s := range chosen {
			calls := *runs
			if s.repeats {
				calls = 1
			}
			for range calls {
				fmt.Fprintln(os.Stderr, s.name)
				s.run(&rig{lab: l, results: &all})
				must(all.save(*out))
			}
		}
		all.print(os.Stdout)
		return 0
	}))
}

// must ends the benchmark, and with it the lab: figures from a run that went wrong are worth nothing.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func got[T any](value T, err error) T {
	must(err)
	return value
}

// Command demo starts kcp, a cluster and the syncer, and shows a program that runs in the cluster and talks to kcp.
// With -fleet it shows three clusters that are run from one home instead: tenants, a split, a drain and a failover.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/kcp-syncer/syncer/test/lab"
)

// A story is one of the two demos.
type story interface {
	steps() []func() error
	// sides are what the user can look at afterwards.
	sides() []side
}

func main() {
	keep := flag.Bool("keep", false, "leave the servers and the agents running until Ctrl-C, and print their kubeconfigs")
	fleet := flag.Bool("fleet", false, "show tenants, a split, a drain and a failover over three clusters")
	flag.Parse()

	options := lab.Options{CurrentKCP: true}
	begin := func(l *lab.Lab) story { return &fleetDemo{lab: l} }
	if !*fleet {
		noNode := lab.CheckNode()
		options.Node = noNode == nil
		begin = func(l *lab.Lab) story { return &demo{lab: l, noNode: noNode} }
	}
	os.Exit(lab.Main(options, func(l *lab.Lab) int {
		s := begin(l)
		if err := inTurn(s.steps()...); err != nil {
			fmt.Fprintln(os.Stderr, "demo:", err)
			return 1
		}
		if *keep {
			handOver(l, s.sides())
		}
		return 0
	}))
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func handOver(l *lab.Lab, sides []side) {
	heading("Your turn. In another terminal:")
	for _, s := range sides {
		fmt.Printf("%-9s %s --kubeconfig %s -n %s get all\n", s.name+":", l.EnterPrefix()+l.Bin("kubectl"), s.Kubeconfig, s.namespace)
	}
	fmt.Println("\nCtrl-C stops and removes everything.")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}

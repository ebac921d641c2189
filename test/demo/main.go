// Command demo starts kcp, a cluster and the syncer, and shows a program that runs in the cluster and talks to kcp.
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

func main() {
	keep := flag.Bool("keep", false, "leave the servers and the agent running until Ctrl-C, and print their kubeconfigs")
	flag.Parse()

	noNode := lab.CheckNode()
	os.Exit(lab.Main(lab.Options{Node: noNode == nil, CurrentKCP: true}, func(l *lab.Lab) int {
		d := &demo{lab: l, noNode: noNode}
		if err := d.run(); err != nil {
			fmt.Fprintln(os.Stderr, "demo:", err)
			return 1
		}
		if *keep {
			d.keep()
		}
		return 0
	}))
}

func (d *demo) keep() {
	heading("Your turn. In another terminal:")
	kubectl := d.lab.EnterPrefix() + d.lab.Bin("kubectl")
	fmt.Printf("kcp:      %s --kubeconfig %s -n %s get all\n", kubectl, d.up.Kubeconfig, d.up.namespace)
	fmt.Printf("cluster:  %s --kubeconfig %s -n %s get all\n", kubectl, d.down.Kubeconfig, d.down.namespace)
	fmt.Println("\nCtrl-C stops and removes everything.")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}

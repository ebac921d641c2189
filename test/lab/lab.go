// Package lab runs real servers for the tests, the demo and the benchmark: kcp, a Kubernetes control plane and,
// on request, a node that runs containers. It installs them on first use and leaves nothing behind, however the
// program ends.
//
// Without a node the servers listen on loopback and need no privileges. With one, the program runs itself again
// inside private namespaces that have no route out.
package lab

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Options says what a lab needs beyond kcp and a control plane.
type Options struct {
	// Node gives the cluster a node. CheckNode tells whether this machine can run one.
	Node bool
	// SecondNode gives a cluster with a node another.
	SecondNode bool
	// Race builds the syncer with the race detector.
	Race bool
	// Released builds ReleasedSyncer too.
	Released bool
	// CurrentKCP takes kcp's official release, where that can be downloaded, instead of building the pinned version.
	CurrentKCP bool
	// NoServers leaves Lab.KCP and Lab.Cluster nil, for a program that starts its own.
	NoServers bool
	// TestTools adds what only tests use: Helm, kcp's front proxy and, with a node, the cluster's DNS.
	TestTools bool
	// APIServerFlags are added to those of the cluster's kube-apiserver.
	APIServerFlags []string
}

// Lab is a running set of servers. Its methods may be called concurrently.
type Lab struct {
	// Dir holds all data and logs, and goes with the lab.
	Dir string
	// Host is the address on which the servers listen. Pods can reach it.
	Host string

	KCP     *KCP
	Cluster *Cluster
	// Node is nil unless Options.Node was set.
	Node *Node

	secondNode *Node
	janitor    *janitor

	mu    sync.Mutex
	ports []io.Closer
}

// Main starts a lab, calls use, removes the lab and returns the exit code for the program. With a node, use runs
// in a second copy of the program, so whatever precedes the call to Main happens twice.
func Main(opts Options, use func(*Lab) int) int {
	run := runOnHost
	if inSandbox() {
		run = runInSandbox
	}
	code, err := run(opts, use)
	if err != nil {
		say("%v", err)
		return 1
	}
	return code
}

func runOnHost(opts Options, use func(*Lab) int) (int, error) {
	dir, err := os.MkdirTemp("", "kcp-syncer-lab-")
	if err != nil {
		return 0, err
	}
	j, err := startJanitor(dir)
	if err != nil {
		return 0, err
	}
	defer j.finish()

	l := &Lab{Dir: dir, Host: "127.0.0.1", janitor: j}
	if err := l.install(opts); err != nil {
		return 0, err
	}
	if opts.Node {
		return runSandbox(dir)
	}
	return l.serve(opts, use)
}

func (l *Lab) serve(opts Options, use func(*Lab) int) (int, error) {
	defer l.releasePorts()
	if opts.NoServers {
		return use(l), nil
	}
	say("starting kcp and a cluster in %s", l.Dir)
	var g errgroup.Group
	g.Go(func() (err error) {
		l.KCP, err = l.StartKCP()
		return err
	})
	g.Go(func() (err error) {
		l.Cluster, err = l.startCluster(opts.Node, opts.Node, opts.APIServerFlags)
		if err == nil && opts.Node {
			l.Node, err = l.startNode(l.Cluster)
		}
		if err == nil && opts.SecondNode {
			l.secondNode, err = l.startSecondNode()
		}
		return err
	})
	if err := g.Wait(); err != nil {
		return 0, err
	}
	return use(l), nil
}

// Bin returns the path of one of the lab's programs, such as "syncer" or "kubectl".
func (l *Lab) Bin(name string) string { return filepath.Join(l.Dir, "bin", name) }

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "lab: "+format+"\n", args...) }

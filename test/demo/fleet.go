package main

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/test/lab"
)

const replicas = 12

//go:embed placement.yaml
var placementManifest string

const teamsPath = "root:teams"

// fleetDemo registers three clusters once, lets tenants come, and takes them through a split, a bad release, a drain and a failover.
type fleetDemo struct {
	lab *lab.Lab
	// up is the workspace of the tenant whose Deployment is split.
	home, teams, up   side
	east, north, west *member
}

func (f *fleetDemo) steps() []func() error {
	return []func() error{f.startClusters, f.install, f.firstTenant, f.moreClusters, f.split, f.badRelease, f.drain, f.failOver, f.comeBack}
}

func (f *fleetDemo) members() []*member { return []*member{f.east, f.north, f.west} }

func (f *fleetDemo) sides() []side {
	return []side{f.home, f.up, f.east.side, f.north.side, f.west.side}
}

func (f *fleetDemo) startClusters() error {
	fmt.Println("\nkcp, the three control planes and their agents are real. The clusters have no nodes, and no Pod runs:\n" +
		"the demo runs each agent as a process, and writes the status that a Deployment would have once its Pods had started.")
	f.east = &member{side: side{name: "east", Endpoint: f.lab.Cluster.Endpoint}, labels: "size=large"}
	f.north = &member{side: side{name: "north"}, labels: "size=small"}
	f.west = &member{side: side{name: "west"}, labels: "size=small,ring=canary"}
	var starting errgroup.Group
	for _, m := range f.members() {
		starting.Go(func() error {
			if m.Endpoint == nil {
				cluster, err := f.lab.StartCluster()
				if err != nil {
					return err
				}
				m.Endpoint = cluster.Endpoint
			}
			return m.standInForPods()
		})
	}
	return starting.Wait()
}

func (f *fleetDemo) split() (err error) {
	heading("4. A split: a Placement in the home shares a Deployment's replicas out by weight")
	fmt.Printf("\n%s", placementManifest)
	if err := f.home.show(placementManifest, "apply", "-f", "-"); err != nil {
		return err
	}
	if f.up, err = f.newTenant("shop"); err != nil {
		return err
	}
	f.up.namespace = namespace
	if err := f.up.showAll(
		[]string{"create", "namespace", namespace},
		[]string{"label", "namespace", namespace, "kcp-syncer.dev/placement=everywhere", "--overwrite"},
		[]string{"create", "deployment", "web", "--image=lab.invalid/web:1", "--replicas=" + strconv.Itoa(replicas)},
		[]string{"rollout", "status", "deployment/web", "--timeout=3m"},
	); err != nil {
		return err
	}
	return f.showShares(f.east, f.north, f.west)
}

func (f *fleetDemo) badRelease() error {
	heading("5. A bad release: it fails in west, which is the first stage, and goes no further")
	image := func(name string) []string {
		return []string{"patch", "deployment/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "` + name + `"}]`}
	}
	if err := f.up.showAll(image(badImage), []string{"wait", "placement/everywhere", "--for=jsonpath={.status.rollouts[0].halted}=true", "--timeout=3m"},
		[]string{"get", "placements"}); err != nil {
		return err
	}
	for _, m := range f.members() {
		if err := m.show("", "get", "deployments", "--all-namespaces", "--selector=app", "-o", "wide"); err != nil {
			return err
		}
	}
	fmt.Println("\nThe old image ends the halt at once.")
	return f.up.showAll(image("lab.invalid/web:1"), []string{"rollout", "status", "deployment/web", "--timeout=3m"})
}

// countReady counts the ready replicas in all clusters ten times a second. The function that it returns ends that, and gives the fewest.
func (f *fleetDemo) countReady() func() (int32, error) {
	ctx, cancel := context.WithCancel(context.Background())
	fewest := int32(math.MaxInt32)
	var counting errgroup.Group
	counting.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var total int32
			for _, m := range []*member{f.north, f.east, f.west} { // The one that shrinks is read first.
				share, err := m.share()
				if total += share; err != nil {
					return err
				}
			}
			fewest = min(fewest, total)
		}
		return nil
	})
	return func() (int32, error) {
		cancel()
		err := counting.Wait()
		return fewest, err
	}
}

func (f *fleetDemo) drain() error {
	heading("6. A drain: one patch in the home moves every tenant off north, with no gap")
	if err := f.showFleet(); err != nil {
		return err
	}
	stopCounting := f.countReady()
	if err := f.home.showAll(
		[]string{"patch", "synctarget", f.north.name, "--type=merge", "-p", `{"spec": {"draining": true}}`},
		[]string{"wait", "synctarget/" + f.north.name, "--for=condition=Drained", "--timeout=3m"},
	); err != nil {
		return err
	}
	fewest, err := stopCounting()
	if err != nil {
		return err
	}
	fmt.Printf("\nPods take %s to start here. Throughout the drain, at least %d of the %d replicas were ready.\n", startTime, fewest, replicas)
	return f.showShares(f.east, f.west)
}

func (f *fleetDemo) failOver() error {
	heading("7. A failover: east falls silent, and west takes its share")
	fmt.Println("\nThe demo kills east's agent, which to kcp is the same as losing the cluster.\n" +
		"Nothing moves until its last heartbeat is 2 minutes old, the shortest failoverAfter that is allowed.")
	f.east.agent.Stop()
	killed := time.Now()
	if err := f.awaitShares(f.west); err != nil {
		return err
	}
	fmt.Printf("\nwest has all replicas, %s after the kill.\n", time.Since(killed).Round(time.Second))
	if err := f.up.show("", "get", "events", "--all-namespaces", "--field-selector=reason=FailedOver"); err != nil {
		return err
	}
	if err := f.showShares(f.west); err != nil {
		return err
	}
	fmt.Println("\neast keeps its copy for as long as its agent is away. kcp no longer counts that one.")
	return nil
}

func (f *fleetDemo) comeBack() error {
	heading("8. east's agent starts again, and gets its share back")
	if err := f.east.agent.Start(); err != nil {
		return err
	}
	return f.showShares(f.east, f.west)
}

package main

import (
	"fmt"
	"slices"
)

// showShares waits until the given clusters run the Deployment between them, and shows it in kcp and in every cluster.
func (f *fleetDemo) showShares(holders ...*member) error {
	if err := f.awaitShares(holders...); err != nil {
		return err
	}
	if err := f.awaitReport(holders...); err != nil {
		return err
	}
	if err := f.up.showAll([]string{"get", "placements"}, []string{"get", "deployments"}); err != nil {
		return err
	}
	for _, m := range f.members() {
		if err := m.show("", "get", "deployments", "--all-namespaces", "--selector=app"); err != nil {
			return err
		}
	}
	return nil
}

// awaitShares waits until each of the holders has some of the replicas, and together they have all.
func (f *fleetDemo) awaitShares(holders ...*member) error {
	return holders[0].agent.Await(func() error {
		var total int32
		for _, m := range holders {
			share, err := m.share()
			if err != nil {
				return err
			}
			if share == 0 {
				return fmt.Errorf("%s has no replica", m.name)
			}
			total += share
		}
		if total != replicas {
			return fmt.Errorf("the clusters have %d replicas of %d", total, replicas)
		}
		return nil
	})
}

// awaitReport waits until the Placement's status names just the holders, and the original has their sum.
func (f *fleetDemo) awaitReport(holders ...*member) error {
	await := func(object, state string) error {
		_, err := holders[0].agent.await(f.up, "wait", object, "--for=jsonpath="+state, "--timeout=5s")
		return err
	}
	for _, m := range f.members() {
		placed := 0
		if slices.Contains(holders, m) {
			placed = 1
		}
		if err := await("placement/everywhere", fmt.Sprintf(`{.status.clusters[?(@.name==%q)].placed}=%d`, m.name, placed)); err != nil {
			return err
		}
	}
	return await("deployment/web", fmt.Sprint("{.status.readyReplicas}=", replicas))
}

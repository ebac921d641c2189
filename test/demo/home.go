package main

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/test/lab"
)

func (f *fleetDemo) install() error {
	heading("1. One controller beside kcp, and one line for a cluster")
	home, homeErr := f.lab.KCP.NewWorkspace("platform")
	teams, teamsErr := f.lab.KCP.NewWorkspace("teams")
	if err := errors.Join(homeErr, teamsErr); err != nil {
		return err
	}
	f.home, f.teams = side{home.Endpoint, "platform", metav1.NamespaceDefault}, side{teams.Endpoint, "teams", metav1.NamespaceDefault}
	prompt(f.home.name, "syncer onboard --from-kubeconfig PLATFORM &")
	if err := f.lab.NewOnboard(home.Endpoint).Start(); err != nil {
		return err
	}
	return f.enrol(f.north)
}

func (f *fleetDemo) enrol(members ...*member) (err error) {
	for _, m := range members {
		prompt(m.name, fmt.Sprintf("syncer register %s --under %s --labels %s --from-kubeconfig PLATFORM --image IMAGE | kubectl apply -f -", m.name, teamsPath, m.labels))
		if m.agent.Process, err = f.lab.Enrol(m.name, m.Endpoint, f.home.Endpoint, teamsPath, "--labels="+m.labels); err != nil {
			return err
		}
		if err := m.agent.Start(); err != nil {
			return err
		}
		if _, err := m.agent.await(f.home, "wait", "synctarget/"+m.name, "--for=condition=Ready", "--timeout=5s"); err != nil {
			return err
		}
	}
	return f.home.show("", "get", "synctargets", "--label-columns=size")
}

func (f *fleetDemo) firstTenant() error {
	heading("2. A tenant creates a Workspace and a Deployment, and nothing else")
	blog, err := f.newTenant("blog")
	if err != nil {
		return err
	}
	return blog.showAll(
		[]string{"create", "deployment", "blog", "--image=lab.invalid/blog:1"},
		[]string{"rollout", "status", "deployment/blog", "--timeout=3m"},
	)
}

func (f *fleetDemo) moreClusters() error {
	heading("3. Two more clusters reach every workspace, old and new")
	return f.enrol(f.east, f.west)
}

// newTenant returns a workspace once it serves Deployments.
func (f *fleetDemo) newTenant(name string) (side, error) {
	manifest := "apiVersion: tenancy.kcp.io/v1alpha1\nkind: Workspace\nmetadata: {name: " + name + "}\n"
	fmt.Printf("\n%s", manifest)
	if err := f.teams.show(manifest, "create", "-f", "-"); err != nil {
		return side{}, err
	}
	access := f.teams.Access
	access.URL += ":" + name
	if err := f.north.agent.Await(func() error { return access.Probe("/apis/apps/v1/deployments") }); err != nil {
		return side{}, err
	}
	endpoint, err := f.lab.NewEndpoint(access)
	return side{endpoint, name, metav1.NamespaceDefault}, err
}

// showFleet waits until north has worked out what a drain would do to the split Deployment.
func (f *fleetDemo) showFleet() error {
	_, err := f.north.agent.await(f.up, "wait", "synctarget/north", "--for=jsonpath={.status.placement.drain.moves}=1", "--timeout=5s")
	if err != nil {
		return err
	}
	prompt(f.home.name, "syncer status --under "+teamsPath+" --from-kubeconfig PLATFORM")
	report, err := lab.Output(f.lab.Command(f.lab.Bin("syncer"), "status", "--under="+teamsPath, "--from-kubeconfig="+f.home.Kubeconfig))
	fmt.Println(report)
	return err
}

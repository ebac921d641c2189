package main

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/test/lab"
	"github.com/kcp-syncer/syncer/test/standin"
)

// room is the number of CPUs in each cluster of a fleet.
const room = 10

// member is one cluster of a fleet, with its agent. Its SyncTarget has its name as the label "name".
type member struct {
	*lab.Cluster
	name   string
	client kubernetes.Interface
	agent  *lab.Process
}

type fleet []*member

// freshFleet runs something on new servers: an empty workspace, and three clusters whose agents are ready for Placements.
func (r *rig) freshFleet(run func(load, fleet)) {
	f := fleet{{name: target}, {name: "north"}, {name: "west"}}
	var starting sync.WaitGroup
	for _, m := range f[1:] {
		starting.Go(func() { m.Cluster = got(r.lab.StartCluster()) })
		defer func() { m.Stop() }()
	}
	r.fresh(func() {
		l := r.newLoad("fleet", 0, 1)
		starting.Wait()
		f[0].Cluster = r.cluster
		for _, m := range f {
			m.client = got(kubernetes.NewForConfig(m.Config()))
			must(standin.AddNode(ctx, m.client, corev1.ResourceList{
				corev1.ResourceCPU: *resource.NewQuantity(room, resource.DecimalSI), corev1.ResourcePods: resource.MustParse("110"),
			}))
			m.agent = r.newAgent(l.Kubeconfig, "--to-kubeconfig="+m.Kubeconfig, "--sync-target-name="+m.name, "--labels=name="+m.name,
				"--resources=deployments,jobs", "--serve-only=", "--mirror=", "--show=")
			must(m.agent.Start())
			defer m.agent.Stop()
		}
		for _, m := range f {
			until(m.name+" takes part in Placements", func() bool {
				u, err := l.up.Resource(api.SyncTargets).Get(ctx, m.name, metav1.GetOptions{})
				return err == nil && isReady(u) && field.Path("status.placement.takesPart").Get(u.Object) == true
			})
		}
		l.up.awaitServed(api.Placements)
		run(l, f)
	})
}

// observeCopies sees a Deployment arrive in any of the clusters.
func (f fleet) observeCopies() *observer {
	var configs []*rest.Config
	for _, m := range f {
		configs = append(configs, m.Config())
	}
	return observeGenerations(configs...)
}

// createPlacement returns the labels that use it.
func (s server) createPlacement(name string, spec object) (labels object) {
	s.create(api.Placements, object{"apiVersion": api.GroupVersion.String(), "kind": "Placement", "metadata": object{"name": name}, "spec": spec})
	return object{api.LabelPlacement: name}
}

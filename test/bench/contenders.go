package main

import (
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
	"github.com/kcp-syncer/syncer/test/lab"
)

// The columns of the results.
const (
	floorName = "floor"
	agentName = "syncer"
	peerName  = "peer"
)

// onlyDeployments keeps an agent from publishing any other API.
var onlyDeployments = []string{"--resources=deployments", "--serve-only=", "--mirror="}

// contender gets a load's Deployments into the cluster, and their status back.
type contender struct {
	name string
	// process is nil for the floor.
	process *lab.Process
	start   func()
	// edit makes a user's change upstream.
	edit func(i int, value int64)
	// relay follows a status write in the cluster. Only the floor has to do anything.
	relay func(i int, value int64)
	// carrier is the upstream resource, and replicas reads the status that it shows.
	carrier  schema.GroupVersionResource
	replicas func(runtime.Object) int64
}

func statusReplicas(o runtime.Object) int64 {
	n, _ := field.Path("status.replicas").Get(o.(*unstructured.Unstructured).Object).(int64)
	return n
}

func (l load) edit(i int, value int64) {
	l.up.patch(deployments, l.namespaceOf(i), l.nameOf(i), object{"spec": object{"minReadySeconds": value}})
}

func (r *rig) newAgent(from string, flags ...string) *lab.Process {
	log := got(os.CreateTemp(r.lab.Dir, "agent-*.log"))
	must(log.Close())
	args := append([]string{"--from-kubeconfig=" + from, "--to-kubeconfig=" + r.cluster.Kubeconfig, "--sync-target-name=" + target}, flags...)
	return r.lab.NewProcess(log.Name(), r.lab.Bin("syncer"), append(args, strings.Fields(*agentFlags)...)...)
}

// publish has an agent make the APIs exist, as they would before anyone could create a Deployment.
func (r *rig) publish(l load, flags ...string) {
	agent := r.newAgent(l.Kubeconfig, flags...)
	must(agent.Start())
	defer agent.Stop()
	l.awaitReady()
	settle(agent) // The type checks come later.
}

func (l load) awaitReady() { l.awaitReadyTarget(target) }

func (l load) awaitReadyTarget(name string) {
	until("the SyncTarget "+name+" is ready", func() bool {
		u, err := l.up.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})
		return err == nil && isReady(u)
	})
}

func isReady(syncTarget *unstructured.Unstructured) bool {
	var t api.SyncTarget
	must(runtime.DefaultUnstructuredConverter.FromUnstructured(syncTarget.Object, &t))
	return meta.IsStatusConditionTrue(t.Status.Conditions, api.ConditionReady)
}

// addTo puts the workspace's kubeconfig into a folder that an agent serves.
func (l load) addTo(folder string) { link(l.Kubeconfig, folder, l.name) }

func link(kubeconfig, folder, name string) { must(os.Symlink(kubeconfig, filepath.Join(folder, name))) }

func (r *rig) agent(l load) contender { return r.agentWith(l) }

func (r *rig) agentWith(l load, flags ...string) contender {
	r.publish(l)
	l.place(target)
	process := r.newAgent(l.Kubeconfig, flags...)
	return contender{
		name: agentName, process: process, start: func() { must(process.Start()) },
		edit: l.edit, relay: func(int, int64) {}, carrier: deployments, replicas: statusReplicas,
	}
}

var floorMapper = origin.Mapper{Origin: "00000000"}

// copyOf returns what the agent would apply.
func (l load) copyOf(resource schema.GroupVersionResource, original *unstructured.Unstructured) *unstructured.Unstructured {
	translator := translate.Translator{Mapper: floorMapper, DefaultOrigin: floorMapper.Origin, Target: target, Env: got(kubeconfig.Endpoint{URL: l.URL}.Env())}
	kind := got(kinds.For(resource.GroupResource(), nil))
	return got(translator.Down(kind, original, func(string) *corev1.ServiceAccount { return &corev1.ServiceAccount{} })).Object
}

func (r *rig) mapNamespaces(l load) {
	each(l.namespaces, func(i int) {
		r.down.createNamespace(floorMapper.Map(l.namespaceOf(i)), object{"pod-security.kubernetes.io/enforce": "baseline"})
	})
}

func (s server) apply(resource schema.GroupVersionResource, u *unstructured.Unstructured) *unstructured.Unstructured {
	return got(s.Resource(resource).Namespace(u.GetNamespace()).Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: floorName, Force: true}))
}

// floor writes the same objects as the agent, but has them ready before the clock starts, and watches nothing.
func (r *rig) floor(l load) contender {
	r.publish(l, onlyDeployments...)
	l.place(target)
	copies := map[string]*unstructured.Unstructured{}
	for _, original := range got(l.up.Resource(deployments).List(ctx, metav1.ListOptions{})).Items {
		copies[original.GetName()] = l.copyOf(deployments, &original)
	}
	apply := func(u *unstructured.Unstructured) { r.down.apply(deployments, u) }
	return contender{
		name: floorName, carrier: deployments, replicas: statusReplicas,
		start: func() {
			r.mapNamespaces(l)
			each(l.count, func(i int) {
				l.up.patch(deployments, l.namespaceOf(i), l.nameOf(i), object{"metadata": object{"finalizers": []string{api.Finalizer(target)}}})
				apply(copies[l.nameOf(i)])
			})
		},
		edit: func(i int, value int64) {
			l.edit(i, value)
			must(unstructured.SetNestedField(copies[l.nameOf(i)].Object, value, "spec", "minReadySeconds"))
			apply(copies[l.nameOf(i)])
		},
		relay: func(i int, value int64) {
			l.up.patch(deployments, l.namespaceOf(i), l.nameOf(i), object{"status": object{"replicas": value}}, "status")
		},
	}
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/test/lab"
)

const (
	// clients is how many requests the floor, the peer and the set-up have in flight.
	clients = 16
	// patience bounds each wait, and so the benchmark.
	patience = 30 * time.Minute
	target   = "east"
)

var (
	deployments = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	namespaces  = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	accounts    = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	configMaps  = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	secrets     = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	ctx         = context.Background()
)

// rig is a fresh kcp and cluster.
type rig struct {
	lab     *lab.Lab
	results *results

	kcp     *lab.KCP
	cluster *lab.Cluster
	down    server
	// copies has the generation of each Deployment in the cluster.
	copies *observer
}

// fresh runs something on new servers.
func (r *rig) fresh(run func()) {
	var starting sync.WaitGroup
	starting.Go(func() { r.kcp = got(r.lab.StartKCP()) })
	starting.Go(func() { r.cluster = got(r.lab.StartCluster()) })
	starting.Wait()
	defer r.kcp.Stop()
	defer r.cluster.Stop()
	r.down = connect(r.cluster.Config())
	r.copies = observeGenerations(r.cluster.Config())
	defer r.copies.stop()
	run()
}

// server makes the benchmark's own requests.
type server struct{ dynamic.Interface }

func connect(config *rest.Config) server { return server{got(dynamic.NewForConfig(config))} }

// object is a manifest.
type object = map[string]any

func (s server) create(resource schema.GroupVersionResource, obj object) {
	u := &unstructured.Unstructured{Object: obj}
	got(s.Resource(resource).Namespace(u.GetNamespace()).Create(ctx, u, metav1.CreateOptions{}))
}

func (s server) patch(resource schema.GroupVersionResource, namespace, name string, patch object, subresource ...string) {
	got(s.Resource(resource).Namespace(namespace).Patch(ctx, name, types.MergePatchType, got(json.Marshal(patch)), metav1.PatchOptions{}, subresource...))
}

func (s server) createNamespace(name string, labels object) {
	s.create(namespaces, object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": name, "labels": labels}})
}

func (s server) awaitServed(resource schema.GroupVersionResource) {
	until(resource.Resource+" are served", func() bool {
		_, err := s.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil
	})
}

// each calls do for 0 to n-1, from as many goroutines as there are clients.
func each(n int, do func(i int)) {
	var group errgroup.Group
	var next atomic.Int64
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
			return nil
		})
	}
	must(group.Wait())
}

func until(what string, done func() bool) {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		must(fmt.Errorf("waiting until %s: %w", what, err))
	}
}

// load is some Deployments of one workspace. No two loads of a rig share a name.
type load struct {
	*lab.Workspace
	up                server
	name              string
	count, namespaces int
}

const universal = "root:universal"

func (r *rig) newLoad(name string, count, namespaces int) load {
	return r.newLoadOf(universal, name, count, namespaces)
}

func (r *rig) newLoadOf(workspaceType, name string, count, namespaces int) load {
	w := got(r.kcp.NewWorkspaceIn(r.kcp.Root, name, workspaceType))
	return load{Workspace: w, up: connect(w.Config()), name: name, count: count, namespaces: namespaces}
}

// part returns a further load in the same workspace.
func (l load) part(name string, count, namespaces int) load {
	l.name, l.count, l.namespaces = name, count, namespaces
	return l
}

func (l load) nameOf(i int) string      { return fmt.Sprintf("%s-%d", l.name, i) }
func (l load) namespaceOf(i int) string { return fmt.Sprintf("%s-ns%d", l.name, i%l.namespaces) }

func (l load) deployment(i int) object {
	labels := object{"app": l.nameOf(i)}
	return object{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i), "labels": labels},
		"spec": object{"replicas": int64(1), "selector": object{"matchLabels": labels}, "template": object{
			"metadata": object{"labels": labels},
			"spec": object{"containers": []any{object{
				"name": "web", "image": "example.test/web:1",
				"ports":     []any{object{"containerPort": int64(8080)}},
				"env":       []any{object{"name": "MODE", "value": "production"}},
				"resources": object{"requests": object{"cpu": "100m", "memory": "64Mi"}},
			}}},
		}},
	}
}

// deploymentWith returns one whose container takes its environment from some sources.
func (l load) deploymentWith(i int, sources ...any) object {
	d := l.deployment(i)
	field.Path("spec.template.spec.containers").Maps(d)[0]["envFrom"] = sources
	return d
}

// place creates the Deployments upstream, in Namespaces that are labelled for a target.
func (l load) place(on string) { l.create(object{"kcp-syncer.dev/target": on}) }

// create makes the Deployments upstream, in Namespaces with some labels.
func (l load) create(labels object) {
	l.up.awaitServed(deployments)
	each(l.namespaces, func(i int) { l.up.createNamespace(l.namespaceOf(i), labels) })
	each(l.count, func(i int) { l.up.create(deployments, l.deployment(i)) })
}

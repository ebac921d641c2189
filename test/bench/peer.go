package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

var (
	crds         = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	workVersion  = schema.GroupVersion{Group: "work.open-cluster-management.io", Version: "v1"}
	works        = workVersion.WithResource("manifestworks")
	appliedWorks = workVersion.WithResource("appliedmanifestworks")
)

// define serves one of the peer's kinds with no schema, which is the cheapest that a server can.
func (s server) define(resource schema.GroupVersionResource, kind, scope string) {
	s.create(crds, object{
		"apiVersion": crds.GroupVersion().String(), "kind": "CustomResourceDefinition", "metadata": object{"name": resource.GroupResource().String()},
		"spec": object{
			"group": resource.Group, "scope": scope, "names": object{"plural": resource.Resource, "singular": strings.ToLower(kind), "kind": kind},
			"versions": []any{object{
				"name": resource.Version, "served": true, "storage": true, "subresources": object{"status": object{}},
				"schema": object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}},
		},
	})
	s.awaitServed(resource)
}

// peer is Open Cluster Management's work agent, with the workspace for its hub: one ManifestWork for each
// Deployment, no rate limits, and status by watch.
func (r *rig) peer(l load) contender {
	l.up.define(works, "ManifestWork", "Namespaced")
	r.down.define(appliedWorks, "AppliedManifestWork", "Cluster")
	l.up.createNamespace(target, nil)
	each(l.namespaces, func(i int) { r.down.createNamespace(l.namespaceOf(i), nil) })
	each(l.count, func(i int) {
		l.up.create(works, object{
			"apiVersion": workVersion.String(), "kind": "ManifestWork", "metadata": object{"name": l.nameOf(i), "namespace": target},
			"spec": object{
				"workload": object{"manifests": []any{l.deployment(i)}},
				"manifestConfigs": []any{object{
					"resourceIdentifier": object{"group": "apps", "resource": "deployments", "namespace": l.namespaceOf(i), "name": l.nameOf(i)},
					"feedbackRules":      []any{object{"type": "JSONPaths", "jsonPaths": []any{object{"name": "replicas", "path": ".status.replicas"}}}},
					"feedbackScrapeType": "Watch",
				}},
			},
		})
	})
	process := r.lab.NewProcess(filepath.Join(got(os.MkdirTemp(r.lab.Dir, "peer")), "log"), os.Getenv("OCM_BIN"), "agent",
		"--spoke-cluster-name="+target, "--agent-id=bench", "--namespace=default", "--disable-leader-election",
		"--listen="+r.lab.Host+":"+got(r.lab.FreePort()), "--kubeconfig="+r.cluster.Kubeconfig,
		"--workload-source-driver=kube", "--workload-source-config="+l.Kubeconfig, "--workload-agent-workers="+strconv.Itoa(clients),
		"--kube-api-qps=10000", "--kube-api-burst=10000", "--hub-kube-api-qps=10000", "--hub-kube-api-burst=10000")
	return contender{
		name: peerName, process: process, start: func() { must(process.Start()) }, relay: func(int, int64) {}, carrier: works,
		edit: func(i int, value int64) {
			deployment := l.deployment(i)
			must(unstructured.SetNestedField(deployment, value, "spec", "minReadySeconds"))
			l.up.patch(works, target, l.nameOf(i), object{"spec": object{"workload": object{"manifests": []any{deployment}}}})
		},
		replicas: func(o runtime.Object) int64 {
			const feedback = field.Path("status.resourceStatus.manifests[*].statusFeedback.values[*].fieldValue.integer")
			n, _ := feedback.Get(o.(*unstructured.Unstructured).Object).(int64)
			return n
		},
	}
}

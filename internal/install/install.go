// Package install knows how an agent is installed in a cluster. It prints the manifests, from the same files as the Helm
// chart, and it reads an installed agent back from the cluster or from the chart's values. So no command has to be given
// the agent's settings a second time.
package install

import (
	"github.com/kcp-syncer/syncer/internal/api"
)

// The labels by which an installation's objects are found in the cluster.
const (
	LabelName     = "app.kubernetes.io/name"
	LabelInstance = "app.kubernetes.io/instance"
	// LabelComponent is on the objects that serve one workspace only. Its value is WorkspaceName.
	LabelComponent = "app.kubernetes.io/component"
)

// The annotations by which a later command learns how an agent was installed.
const (
	// AnnotationChart, on a ConfigMap that the chart made, lists the origins in its values.
	AnnotationChart = api.Prefix + "chart"
	// AnnotationRegisteredAt, on a credential, is the address at which the administrator reached kcp.
	AnnotationRegisteredAt = api.Prefix + "registered-at"
)

// The marks that Helm writes and reads.
const (
	// LabelManagedBy has the value Helm on every object of a release.
	LabelManagedBy, Helm = "app.kubernetes.io/managed-by", "Helm"
	// AnnotationResourcePolicy, with the value Keep, stops Helm from deleting an object.
	AnnotationResourcePolicy, Keep = "helm.sh/resource-policy", "keep"
)

// Listen is the address of an installed agent's probes and metrics.
const Listen = ":8080"

// NamespacedSuffix ends the name of the ClusterRole that a narrowed agent has in each of its namespaces.
const NamespacedSuffix = ":namespaced"

// Labels returns the labels of every object that is installed for a target.
func Labels(target string) map[string]string {
	return map[string]string{LabelName: "kcp-syncer", LabelInstance: target}
}

// ClusterScopedName names an agent's ClusterRole and its binding. Agents in two namespaces may share a target.
func ClusterScopedName(target, namespace string) string {
	return api.InstallName(target) + ":" + namespace
}

// WorkspaceName names the Secret with a workspace's credential, and the file to which the agent writes that credential.
func WorkspaceName(origin string) string { return api.ReservedPrefix + "workspace-" + origin }

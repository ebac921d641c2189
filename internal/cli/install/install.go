// Package install describes an installed agent as Kubernetes objects: those in the cluster, which `syncer register`
// prints, and those in each workspace, which it applies. It talks to no server.
package install

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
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
	// AnnotationDNSImage, on the ConfigMap, is the name servers' image, or empty if there are to be none.
	AnnotationDNSImage = api.Prefix + "dns-image"
	// AnnotationChart, on a ConfigMap that the chart made, lists the origins in its values.
	AnnotationChart = api.Prefix + "chart"
	// AnnotationRegisteredAt, on a credential, is the address at which the administrator reached its kcp.
	AnnotationRegisteredAt = api.Prefix + "registered-at"
)

// The marks that Helm writes and reads.
const (
	// LabelManagedBy has the value Helm on all that a release has made.
	LabelManagedBy, Helm = "app.kubernetes.io/managed-by", "Helm"
	// AnnotationResourcePolicy, with the value Keep, stops Helm from deleting an object.
	AnnotationResourcePolicy, Keep = "helm.sh/resource-policy", "keep"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// Object is a typed Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Installation is one agent in one cluster.
type Installation struct {
	// Needs holds the agent's settings. Its kubeconfigs are not passed on.
	rights.Needs
	Image string
	// DNSImage is noted for the workspaces that are added later.
	DNSImage string
	// WorkloadCA and GatewayCA stand for WorkloadCAFile and GatewayCAFile.
	WorkloadCA, GatewayCA []byte
	Workspaces            []Workspace
	// Idle are the settings of workspaces that have no credential at present, as the agent's file has them.
	Idle []config.Workspace
}

// Labels returns the labels of all that is installed for a target.
func Labels(target string) map[string]string {
	return map[string]string{LabelName: "kcp-syncer", LabelInstance: target}
}

// ClusterScopedName names an agent's ClusterRole and its binding. Agents in two namespaces may share a target.
func ClusterScopedName(target, namespace string) string {
	return api.InstallName(target) + ":" + namespace
}

func (i Installation) name() string { return api.InstallName(i.SyncTargetName) }

func (i Installation) clusterScopedName() string {
	return ClusterScopedName(i.SyncTargetName, i.AgentNamespace)
}

func (i Installation) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: i.AgentNamespace, Name: i.name()}
}

func (i Installation) grantee() grantee { return grantee{i.AgentNamespace, i.name(), i.name()} }

// Objects returns all that the cluster needs, in an order in which it can be applied.
func (i Installation) Objects() ([]Object, error) {
	settings, err := i.settings()
	if err != nil {
		return nil, err
	}
	needs := i.Needs
	needs.LeaderElect, needs.CredentialsDir = true, credentialsDir
	objects := i.labelled(priorityQuota(i.meta()), &corev1.ServiceAccount{ObjectMeta: i.meta()})
	objects = append(objects, i.labelled(i.grantee().grant(i.clusterScopedName(), needs.Cluster(), i.ExistingNamespaces)...)...)
	objects = append(objects, i.labelled(i.sharedNameServer()...)...)
	objects = append(objects, i.WorkspaceObjects()...)
	objects = append(objects, i.labelled(settings, i.deployment(settings), disruptionBudget(i.meta(), i.selector()))...)
	return append([]Object{i.namespace()}, objects...), nil
}

// namespace enforces nothing in a namespace of the operator's choice, where other Pods may run.
func (i Installation) namespace() *corev1.Namespace {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: i.AgentNamespace}}
	if ns.Name == config.Default().AgentNamespace {
		ns.Labels = map[string]string{podSecurityLabel: "restricted"}
	}
	return ns
}

func (i Installation) labelled(objects ...Object) []Object {
	return withLabels(Labels(i.SyncTargetName), objects)
}

func withLabels(labels map[string]string, objects []Object) []Object {
	for _, o := range objects {
		o.SetLabels(merged(o.GetLabels(), labels))
	}
	return objects
}

// Unstructured returns an object as it is applied: with its kind, and without a status.
func Unstructured(o Object) (*unstructured.Unstructured, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(o)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kinds[0])
	return u, nil
}

// YAML returns objects as a stream of documents.
func YAML(objects []Object) ([]byte, error) {
	var documents [][]byte
	for _, o := range objects {
		u, err := Unstructured(o)
		if err != nil {
			return nil, err
		}
		document, err := yaml.Marshal(u.Object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

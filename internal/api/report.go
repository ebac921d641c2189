package api

import (
	_ "embed"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ClusterReports is where they are served.
var ClusterReports = GroupVersion.WithResource("clusterreports")

// LabelReporter, on a ClusterReport, names the cluster that has written it.
const LabelReporter = Prefix + "reporter"

// ClusterReportName names a cluster's report on an original.
func ClusterReportName(target string, original types.UID) string {
	return target + "." + string(original)
}

// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.kcp-syncer\.dev/reporter`
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Resource",type=string,JSONPath=`.spec.resource`
// +kubebuilder:printcolumn:name="Object",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.spec.status`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.spec.outcome`

// ClusterReport is what one cluster has to say of an object that runs in several. Only the agent that writes the object's status,
// or that leads its rollout, reads it.
type ClusterReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ClusterReportSpec `json:"spec"`
}

// ClusterReportSpec names the object, and has the report.
type ClusterReportSpec struct {
	// Resource is the object's resource with its group, such as deployments.apps.
	Resource string `json:"resource"`
	// Namespace is the object's namespace in the workspace.
	Namespace string `json:"namespace"`
	// Name is the object's name.
	Name string `json:"name"`
	// Status has the counts and the failures from the copy's status, as JSON.
	Status string `json:"status"`
	// Gone says that the object has been deleted, and that nothing of it is left in the cluster. The cluster's finalizer may then come off.
	Gone bool `json:"gone"`
	// Revision is set in a report on a rollout. It has a digest for each resource of the objects that the cluster has judged.
	Revision string `json:"revision"`
	// Outcome is Pending, Passed or Failed in such a report.
	Outcome string `json:"outcome"`
	// Message says what the cluster waits for, or what has failed.
	Message string `json:"message"`
}

//go:embed kcp-syncer.dev_clusterreports.yaml
var clusterReportCRD []byte

// ClusterReportCRD returns the definition that serves ClusterReports. An agent installs it when an object first runs in several clusters.
func ClusterReportCRD() *apiextensionsv1.CustomResourceDefinition {
	return embeddedCRD(clusterReportCRD)
}

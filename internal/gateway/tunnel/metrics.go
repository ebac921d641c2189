package tunnel

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Metrics is the resource that kubectl top reads.
var Metrics = schema.GroupVersionResource{Group: "metrics.k8s.io", Version: "v1beta1", Resource: "pods"}

// MetricsKind is its kind.
const MetricsKind = "PodMetrics"

// MetricsPath answers if the cluster serves that resource. PodMetricsPath lists it, by the query's namespace and labelSelector.
const (
	MetricsPath    = "/metrics"
	PodMetricsPath = "/metrics/pods"
)

// PodMetrics is one Pod's use of CPU and memory.
type PodMetrics struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Timestamp         metav1.Time     `json:"timestamp"`
	Window            metav1.Duration `json:"window"`
	Containers        json.RawMessage `json:"containers"`
}

// PodMetricsList is a list of them.
type PodMetricsList struct {
	metav1.TypeMeta `json:",inline"`
	Items           []PodMetrics `json:"items"`
}

// HasMetrics asks the agent.
func (t *Tunnel) HasMetrics(ctx context.Context) bool {
	return t.Ask(ctx, http.MethodGet, agentURL(MetricsPath, ""), nil, nil) == nil
}

// PodMetrics asks the agent for those of one namespace, or of all.
func (t *Tunnel) PodMetrics(ctx context.Context, namespace, selector string) (items []PodMetrics, _ error) {
	query := url.Values{"namespace": {namespace}, "labelSelector": {selector}}
	err := t.Ask(ctx, http.MethodGet, agentURL(PodMetricsPath, query.Encode()), nil, &items)
	return items, err
}

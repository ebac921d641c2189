package subresource

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// metrics reads the cluster's metrics API.
type metrics struct {
	pods    pods
	cluster cluster
}

func (h metrics) request() *rest.Request {
	return h.cluster.REST.Get().AbsPath("/apis", tunnel.Metrics.Group, tunnel.Metrics.Version).SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0)
}

func (h metrics) probe(_ http.ResponseWriter, r *http.Request) error {
	return h.request().Do(r.Context()).Error()
}

func (h metrics) list(w http.ResponseWriter, r *http.Request) error {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	var all []tunnel.PodMetrics
	for _, namespace := range h.namespaces(r.URL.Query().Get("namespace")) {
		some, err := h.in(r.Context(), namespace)
		if err != nil {
			return h.cluster.failure(fmt.Errorf("reading the cluster's metrics: %w", err))
		}
		all = append(all, slices.DeleteFunc(some, func(m tunnel.PodMetrics) bool { return !selector.Matches(labels.Set(m.Labels)) })...)
	}
	tunnel.Answer(w, http.StatusOK, all)
	return nil
}

// namespaces returns those that have Pods here: the one that is asked for, or else all.
func (h metrics) namespaces(asked string) (names []string) {
	if r := h.pods.resources.Get(kinds.Pods); r != nil {
		for _, o := range r.Upstream.All() {
			if workspace.Holds(o, h.pods.target) && cmp.Or(asked, o.Namespace) == o.Namespace {
				names = append(names, o.Namespace)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// in returns the metrics of the workspace's own Pods, under upstream's namespace and labels.
func (h metrics) in(ctx context.Context, namespace string) (own []tunnel.PodMetrics, _ error) {
	var list tunnel.PodMetricsList
	body, err := h.request().Namespace(h.cluster.mapper.Map(namespace)).Resource(tunnel.Metrics.Resource).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	for _, m := range list.Items {
		if p := h.pods.own(ctx, namespace, m.Name); p.upstream != nil && p.upstream.Whole() {
			m.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: m.Name, Labels: p.upstream.Decode().GetLabels(), CreationTimestamp: m.CreationTimestamp}
			own = append(own, m)
		}
	}
	return own, err
}

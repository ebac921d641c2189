package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var (
	metricsPath = regexp.MustCompile(`^(/clusters/[^/]+)?/apis/metrics\.k8s\.io/v1beta1(?:/namespaces/([^/]+))?/pods(?:/([^/]+))?/?$`)

	errNoClusters = errors.New("no cluster of this workspace is connected to the gateway")
)

// podMetrics gathers those of a workspace's Pods from all its clusters.
type podMetrics struct {
	next http.Handler
	locator
}

func (h podMetrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := metricsPath.FindStringSubmatch(r.URL.Path); path == nil || r.Method != http.MethodGet {
		h.next.ServeHTTP(w, r)
	} else if err := h.serve(w, r, address{workspace: path[1], namespace: path[2], name: path[3]}); err != nil {
		tunnel.Refuse(w, err)
	}
}

func (h podMetrics) serve(w http.ResponseWriter, r *http.Request, a address) error {
	c, err := h.kcp.callerOf(r, a.workspace)
	if err != nil {
		return err
	}
	action := authorizationv1.ResourceAttributes{Verb: "list", Group: tunnel.Metrics.Group, Resource: tunnel.Metrics.Resource, Namespace: a.namespace, Name: a.name}
	selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	} else if a.name != "" {
		action.Verb, selector = "get", fields.OneTermEqualSelector("metadata.name", a.name)
	}
	member, err := c.asMember(r.Context())
	if err != nil {
		return cmp.Or(c.may(r.Context(), action), errNoClusters)
	}
	if err := member.may(r.Context(), action); err != nil {
		return err
	}
	list, err := gather(w, r, h.tunnels.of(member.workspace), a.namespace)
	if err != nil {
		return err
	}
	list.Items = slices.DeleteFunc(list.Items, func(m tunnel.PodMetrics) bool {
		return !selector.Matches(fields.Set{"metadata.name": m.Name, "metadata.namespace": m.Namespace})
	})
	switch {
	case a.name == "":
		tunnel.Answer(w, http.StatusOK, list)
	case len(list.Items) == 0:
		return apierrors.NewNotFound(tunnel.Metrics.GroupResource(), a.name)
	default:
		list.Items[0].APIVersion, list.Items[0].Kind = list.APIVersion, tunnel.MetricsKind
		tunnel.Answer(w, http.StatusOK, list.Items[0])
	}
	return nil
}

// gather warns of the clusters that do not answer, and fails only if none does.
func gather(w http.ResponseWriter, r *http.Request, agents []*tunnel.Tunnel, namespace string) (tunnel.PodMetricsList, error) {
	list := tunnel.PodMetricsList{Items: []tunnel.PodMetrics{}}
	list.APIVersion, list.Kind = tunnel.Metrics.GroupVersion().String(), tunnel.MetricsKind+"List"
	failure := errNoClusters
	answered := false
	answers, failures := everyAgent(agents, func(t *tunnel.Tunnel) ([]tunnel.PodMetrics, error) {
		return t.PodMetrics(r.Context(), namespace, r.URL.Query().Get("labelSelector"))
	})
	for i, some := range answers {
		if err := failures[i]; err != nil {
			failure = err
			w.Header().Add("Warning", "299 - "+strconv.Quote(err.Error()))
		} else {
			list.Items, answered = append(list.Items, some...), true
		}
	}
	if !answered {
		w.Header().Del("Warning")
		return list, failure
	}
	return list, nil
}

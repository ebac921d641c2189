package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var (
	groupsPath  = regexp.MustCompile(`^(/clusters/[^/]+)?/apis/?$`)
	metricsPath = regexp.MustCompile(`^(/clusters/[^/]+)?/apis/metrics\.k8s\.io/v1beta1(?:(?:/namespaces/([^/]+))?(/pods)(?:/([^/]+))?)?/?$`)

	metricsVerbs = []string{"get", "list"}

	errNoClusters = errors.New("no cluster of this workspace is connected to the gateway")
)

// discoveryPatience bounds what a silent cluster adds to a client's start.
const discoveryPatience = 2 * time.Second

// metricsDiscovery lists the metrics API in a workspace that has a cluster with one.
type metricsDiscovery struct {
	next http.Handler
	locator
}

func (h metricsDiscovery) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := groupsPath.FindStringSubmatch(r.URL.Path); path != nil && h.measured(r, path[1]) {
		amend(h.kcp.proxy(), withMetricsGroup).ServeHTTP(w, r)
	} else if path := metricsPath.FindStringSubmatch(r.URL.Path); path != nil && path[3] == "" && h.measured(r, path[1]) {
		tunnel.Answer(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: tunnel.Metrics.GroupVersion().String(),
			APIResources: []metav1.APIResource{{Name: tunnel.Metrics.Resource, Namespaced: true, Kind: tunnel.MetricsKind, Verbs: metricsVerbs}},
		})
	} else {
		h.next.ServeHTTP(w, r)
	}
}

func (h metricsDiscovery) measured(r *http.Request, workspace string) bool {
	ctx, cancel := context.WithTimeout(r.Context(), discoveryPatience)
	defer cancel()
	c, err := h.kcp.callerOf(r, workspace)
	return err == nil && slices.ContainsFunc(h.agentsOf(ctx, c), func(t *tunnel.Tunnel) bool { return t.HasMetrics(ctx) })
}

// withMetricsGroup takes either form of the list of groups.
func withMetricsGroup(body []byte) (any, error) {
	group, version := tunnel.Metrics.Group, tunnel.Metrics.Version
	var plain metav1.APIGroupList
	if err := json.Unmarshal(body, &plain); err != nil || plain.Kind == "APIGroupList" {
		only := metav1.GroupVersionForDiscovery{GroupVersion: tunnel.Metrics.GroupVersion().String(), Version: version}
		plain.Groups = append(plain.Groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only})
		return plain, err
	}
	var aggregated apidiscoveryv2.APIGroupDiscoveryList
	err := json.Unmarshal(body, &aggregated)
	aggregated.Items = append(aggregated.Items, apidiscoveryv2.APIGroupDiscovery{
		ObjectMeta: metav1.ObjectMeta{Name: group},
		Versions: []apidiscoveryv2.APIVersionDiscovery{{
			Version: version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent,
			Resources: []apidiscoveryv2.APIResourceDiscovery{{
				Resource: tunnel.Metrics.Resource, Scope: apidiscoveryv2.ScopeNamespace, Verbs: metricsVerbs,
				ResponseKind: &metav1.GroupVersionKind{Group: group, Version: version, Kind: tunnel.MetricsKind},
			}},
		}},
	})
	return aggregated, err
}

// podMetrics gathers those of a workspace's Pods from all its clusters.
type podMetrics struct {
	next http.Handler
	locator
}

func (h podMetrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := metricsPath.FindStringSubmatch(r.URL.Path); path == nil || path[3] == "" || r.Method != http.MethodGet {
		h.next.ServeHTTP(w, r)
	} else if err := h.serve(w, r, address{workspace: path[1], namespace: path[2], name: path[4]}); err != nil {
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
	for _, t := range agents {
		if some, err := t.PodMetrics(r.Context(), namespace, r.URL.Query().Get("labelSelector")); err != nil {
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

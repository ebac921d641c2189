// Package discovery says which APIs a workspace has through the gateway: those that kcp lists, and those that the gateway adds.
//
// kcp has the aggregated form only for the core group, and leaves the published kinds out of it. This package therefore puts
// that form together from the document of each version. An answer is as fresh as kcp's own, and holds only what the caller
// may read.
package discovery

import (
	"cmp"
	"context"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// Workspace is one workspace as one caller sees it.
type Workspace struct {
	// Route is the same only for requests that lead to the same server. A mount's owner could imitate another workspace's answers.
	Route string
	// Read decodes kcp's answer for a path.
	Read func(ctx context.Context, path string, into any) error
	// HasMetrics reports whether one of the workspace's clusters has a metrics API.
	HasMetrics func() bool

	// remembered stands in for readVersion, if a Memory has set it.
	remembered func(context.Context, schema.GroupVersion) ([]metav1.APIResource, error)
}

var metricsVersion = tunnel.Metrics.GroupVersion()

// Completes reports whether the gateway may add something to a group.
func Completes(group string) bool {
	return group == corev1.GroupName || group == autoscalingv1.GroupName || group == metricsVersion.Group
}

// Groups returns every group but the core group.
func (w Workspace) Groups(ctx context.Context) ([]metav1.APIGroup, error) {
	groups, err := w.groupsInKCP(ctx)
	if err != nil {
		return nil, err
	}
	if !hasGroup(groups, metricsVersion.Group) && w.HasMetrics() {
		groups = append(groups, groupOf(metricsVersion))
	}
	return groups, nil
}

// groupsInKCP returns the groups whose objects kcp stores, in the order of a cluster. A client takes the first group that has
// a resource of the name that it looks for, and kcp lists the groups of CRDs in a random order, the published ones included.
func (w Workspace) groupsInKCP(ctx context.Context) ([]metav1.APIGroup, error) {
	var list metav1.APIGroupList
	if err := w.Read(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	v1, v2 := versionOf(autoscalingv1.SchemeGroupVersion), versionOf(autoscalingv2.SchemeGroupVersion)
	for i, group := range list.Groups {
		if slices.Contains(group.Versions, v2) && !slices.Contains(group.Versions, v1) {
			list.Groups[i].Versions = append(group.Versions, v1)
		}
	}
	slices.SortFunc(list.Groups, func(a, b metav1.APIGroup) int {
		return cmp.Or(cmp.Compare(rank(a.Name), rank(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return list.Groups, nil
}

func hasGroup(groups []metav1.APIGroup, name string) bool {
	return slices.ContainsFunc(groups, func(g metav1.APIGroup) bool { return g.Name == name })
}

func rank(group string) int {
	if catalog.Native(group) || group == apiextensionsv1.GroupName {
		return 0
	}
	return 1
}

func versionOf(gv schema.GroupVersion) metav1.GroupVersionForDiscovery {
	return metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
}

func groupOf(gv schema.GroupVersion) metav1.APIGroup {
	return metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{versionOf(gv)}, PreferredVersion: versionOf(gv)}
}

// Resources returns those of one version, with their subresources. It returns none for a version that is not served.
func (w Workspace) Resources(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	resources, err := w.ResourcesInKCP(ctx, gv)
	switch {
	case err != nil:
		return nil, err
	case gv == corev1.SchemeGroupVersion:
		resources = withSubresources(resources)
	case gv == autoscalingv1.SchemeGroupVersion && len(resources) == 0:
		resources, err = w.ResourcesInKCP(ctx, autoscalingv2.SchemeGroupVersion)
	case gv == metricsVersion && len(resources) == 0 && w.HasMetrics():
		resources = podMetrics()
	}
	slices.SortFunc(resources, func(a, b metav1.APIResource) int { return cmp.Compare(a.Name, b.Name) })
	return resources, err
}

// ResourcesInKCP is Resources without what the gateway adds.
func (w Workspace) ResourcesInKCP(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	if w.remembered != nil {
		return w.remembered(ctx, gv)
	}
	return w.readVersion(ctx, gv)
}

func (w Workspace) readVersion(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	if err := w.Read(ctx, catalog.VersionPath(gv), &list); err != nil && (gv.Group == "" || !apierrors.IsNotFound(err)) {
		return nil, err
	}
	return list.APIResources, nil
}

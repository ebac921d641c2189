package discovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/clock"
)

// workspaceWith takes versions with their resources, as in "apps/v1 deployments deployments/scale". The resource "broken"
// makes its version fail, and "gone" makes kcp not find it.
func workspaceWith(metrics bool, versions ...string) Workspace {
	return Workspace{HasMetrics: func() bool { return metrics }, Read: func(_ context.Context, path string, into any) error {
		if slices.Contains(sources, path) {
			return nil
		}
		for _, line := range versions {
			words := strings.Fields(line)
			gv, _ := schema.ParseGroupVersion(words[0])
			if groups, is := into.(*metav1.APIGroupList); is {
				groups.Groups = append(groups.Groups, groupOf(gv))
				continue
			} else if path != "/apis/"+words[0] {
				continue
			}
			list := into.(*metav1.APIResourceList)
			for _, name := range words[1:] {
				switch name {
				case "broken":
					return errors.New("kcp is overloaded")
				case "gone":
					return apierrors.NewNotFound(schema.GroupResource{}, "")
				}
				list.APIResources = append(list.APIResources, metav1.APIResource{Name: name})
			}
		}
		return nil
	}}
}

func TestAggregatedGroups(t *testing.T) {
	for name, c := range map[string]struct {
		workspace Workspace
		want      string
	}{
		"Kubernetes' own groups come first": {
			workspaceWith(false, "z.io/v1 a", "calico.org/v1 networkpolicies", "networking.k8s.io/v1 networkpolicies", "apps/v1 deployments/scale deployments"),
			"apps/v1 deployments+scale; networking.k8s.io/v1 networkpolicies; calico.org/v1 networkpolicies; z.io/v1 a",
		},
		"a failure is stale, and a deletion is gone": {workspaceWith(false, "a.io/v1 broken", "b.io/v1 gone", "c.io/v1"), "a.io/v1 Stale"},
		"autoscalers in v2 are in v1 too":            {workspaceWith(false, "autoscaling/v2 hpas hpas/status"), "autoscaling/v2 hpas+status; autoscaling/v1 hpas+status"},
		"autoscalers in v1 stay as they are":         {workspaceWith(false, "autoscaling/v1 hpas"), "autoscaling/v1 hpas"},
		"a cluster's metrics":                        {workspaceWith(true), "metrics.k8s.io/v1beta1 pods"},
		"the workspace's own metrics":                {workspaceWith(true, "metrics.k8s.io/v1beta1 nodes"), "metrics.k8s.io/v1beta1 nodes"},
	} {
		groups, err := c.workspace.AggregatedGroups(t.Context(), NewMemory(clock.RealClock{}))
		var lines []string
		for _, group := range groups {
			for _, v := range group.Versions {
				line := group.Name + "/" + v.Version + strings.TrimSuffix(" "+string(v.Freshness), " Current")
				for _, r := range v.Resources {
					line += " " + r.Resource
					for _, s := range r.Subresources {
						line += "+" + s.Subresource
					}
				}
				lines = append(lines, line)
			}
		}
		if got := strings.Join(lines, "; "); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestSubresourcesNeedTheirResource(t *testing.T) {
	if got := withSubresources([]metav1.APIResource{{Name: "services"}}); len(got) != 2 || got[1].Name != "services/proxy" {
		t.Errorf("a workspace without Pods lists %v", got)
	}
}

func TestOldest(t *testing.T) {
	kcp := version.Info{GitVersion: "v1.36.0+kcp-v0.32.3", Major: "1", Minor: "36", EmulationMajor: "1", EmulationMinor: "36", MinCompatibilityMinor: "35"}
	for clusters, want := range map[string]string{
		"":                              "v1.36.0+kcp-v0.32.3 36 36 35",
		"v1.37.1":                       "v1.36.0+kcp-v0.32.3 36 36 35",
		"v1.34.3,,unknown":              "v1.34.3 34 34 33",
		"v1.34.10,v1.34.9+k3s1,v1.35.0": "v1.34.9+k3s1 34 34 33",
		"v1.30.2-gke.1,v1.9.0-eks-1":    "v1.9.0-eks-1 9 9 8",
	} {
		v := Oldest(kcp, strings.Split(clusters, ","))
		if got := fmt.Sprintf("%s %s %s %s", v.GitVersion, v.Minor, v.EmulationMinor, v.MinCompatibilityMinor); got != want {
			t.Errorf("over %q the version is %s, want %s", clusters, got, want)
		}
	}
}

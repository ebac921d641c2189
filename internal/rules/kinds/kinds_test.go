package kinds

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
)

func TestPathsComeFromEverySource(t *testing.T) {
	for _, c := range []struct {
		resource, annotation, want string
		settings                   config.Kind
	}{
		{resource: "widgets.example.com", want: "[]"},
		{resource: "deployments.apps", settings: config.Kind{RemovePodSpecPaths: []string{"$.spec.template.spec"}}, want: "[]"},
		{resource: "deployments.apps", annotation: "{.spec.template.spec}", want: "[spec.template.spec]"},
		{resource: "jobs.batch", settings: config.Kind{PodSpecPaths: []string{"spec.a"}}, annotation: "spec.b", want: "[spec.template.spec spec.a spec.b]"},
	} {
		kind, err := For(schema.ParseGroupResource(c.resource), []config.Kind{c.settings}, c.annotation)
		if got := fmt.Sprint(kind.PodSpecs); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestSettingsLeaveTheTableAlone(t *testing.T) {
	jobs := schema.ParseGroupResource("jobs.batch")
	kind, err := For(jobs, []config.Kind{{
		RunOnce: new(false), Identity: "none", ClusterOwnedFields: []string{".spec.ports[*].port"}, RemovePodSpecPaths: []string{"spec.template.spec"},
	}})
	if err != nil || kind.RunOnce || kind.Identity != "none" || kind.Owned[len(kind.Owned)-1].Path != "spec.ports[*].port" {
		t.Errorf("got %+v, %v", kind, err)
	}
	if plain, _ := For(jobs, nil); !plain.RunOnce || fmt.Sprint(plain.PodSpecs) != "[spec.template.spec]" {
		t.Errorf("the table now has %+v", plain)
	}
}

func TestABadAnnotationIsNamed(t *testing.T) {
	_, err := For(schema.ParseGroupResource("widgets.example.com"), nil, "spec..template")
	if err == nil || !strings.Contains(err.Error(), "widgets.example.com: the pod-spec-paths annotation") {
		t.Errorf("got %v", err)
	}
}

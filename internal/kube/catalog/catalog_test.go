package catalog

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

// served maps a group version to its resources. One with none is down.
var served = [][2]string{
	{"serving.knative.dev/v1", `{"name":"services","kind":"Service","shortNames":["ksvc"]}`},
	{"batch.volcano.sh/v1alpha1", `{"name":"jobs","kind":"Job"}`},
	{"batch/v1", `{"name":"jobs","kind":"Job"}`},
	{"apps/v1", `{"name":"deployments","kind":"Deployment","namespaced":true,"shortNames":["deploy"]},{"name":"deployments/scale"}`},
	{"autoscaling/v2", `{"name":"horizontalpodautoscalers","kind":"HorizontalPodAutoscaler","shortNames":["hpa"]}`},
	{"autoscaling/v1", `{"name":"horizontalpodautoscalers","kind":"HorizontalPodAutoscaler","shortNames":["hpa"]}`},
	{"a.example/v1", `{"name":"widgets","kind":"Widget"},{"name":"gadgets","kind":"Gadget","shortNames":["widget"]}`},
	{"b.example/v1", `{"name":"widgets","kind":"Widget"}`},
}

func discover(t *testing.T, versions [][2]string) *Catalog {
	t.Helper()
	bodies := map[string]string{
		"/api":    `{"versions":["v1"]}`,
		"/api/v1": `{"groupVersion":"v1","resources":[{"name":"services","kind":"Service","shortNames":["svc"]}]}`,
	}
	var names []string
	listed := map[string][]string{}
	for _, v := range versions {
		group, version, _ := strings.Cut(v[0], "/")
		if listed[group] == nil {
			names = append(names, group)
		}
		listed[group] = append(listed[group], fmt.Sprintf(`{"groupVersion":%q,"version":%q}`, v[0], version))
		if v[1] != "" {
			bodies["/apis/"+v[0]] = fmt.Sprintf(`{"groupVersion":%q,"resources":[%s]}`, v[0], v[1])
		}
	}
	var groups []string
	for _, name := range names {
		groups = append(groups, fmt.Sprintf(`{"name":%q,"preferredVersion":%s,"versions":[%s]}`,
			name, listed[name][0], strings.Join(listed[name], ",")))
	}
	bodies["/apis"] = `{"groups":[` + strings.Join(groups, ",") + `]}`

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if bodies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, bodies[r.URL.Path])
	}))
	defer server.Close()
	c, err := Discover(t.Context(), &rest.Config{Host: server.URL}, server.Client())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestResolve(t *testing.T) {
	c := discover(t, served)
	for want, names := range map[string]string{
		"apps/v1 deployments":                     "deployments deployment Deployment DEPLOY deploy.apps Deployment.v1.apps deployments.app",
		"v1 services":                             "services svc Service services. services.v1 services.v1.",
		"serving.knative.dev/v1 services":         "ksvc services.serving.knative.dev service.serving",
		"batch/v1 jobs":                           "jobs jobs.batch jobs.v1.batch",
		"batch.volcano.sh/v1alpha1 jobs":          "jobs.batch.volcano.sh job.v1alpha1.batch.volcano.sh",
		"autoscaling/v2 horizontalpodautoscalers": "hpa hpa.autoscaling",
		"autoscaling/v1 horizontalpodautoscalers": "hpa.v1.autoscaling",
		"a.example/v1 widgets":                    "widget.a.example",
	} {
		for name := range strings.FieldsSeq(names) {
			a, err := c.Resolve(name)
			if got := a.GroupVersion().String() + " " + a.Resource; err != nil || got != want {
				t.Errorf("%s: got %q and error %v, want %q", name, got, err, want)
			}
		}
	}
}

func TestResolveDescribes(t *testing.T) {
	c := discover(t, served)
	if a, _ := c.Resolve("deploy"); a.Kind != "Deployment" || !a.Namespaced || !a.Scale || a.Status {
		t.Errorf("got %#v", a)
	}
	if a, _ := c.Resolve("hpa.v1.autoscaling"); !slices.Equal(a.Versions, []string{"v2", "v1"}) {
		t.Errorf("the versions are %v", a.Versions)
	}
}

func TestResolveFails(t *testing.T) {
	healthy := discover(t, served)
	degraded := discover(t, append(slices.Clip(served), [2]string{"metrics.k8s.io/v1beta1"}))
	for _, test := range []struct {
		catalog *Catalog
		name    string
		want    error
		says    string
	}{
		{healthy, "widgets", ErrAmbiguous, "widgets.a.example, widgets.b.example"},
		{healthy, "deploymnets", ErrUnknown, `unknown resource "deploymnets"`},
		{healthy, "jobs.v2.batch", ErrUnknown, "kubectl api-resources"},
		{healthy, "deployments/scale", ErrUnknown, ""},
		{healthy, "", ErrUnknown, ""},
		{degraded, "things", ErrUnavailable, "metrics.k8s.io/v1beta1"},
		{degraded, "things.metrics.k8s.io", ErrUnavailable, ""},
		{degraded, "things.apps", ErrUnknown, ""},
		{degraded, "deploy", nil, ""},
		{Builtin(), "sts", nil, ""},
		{Builtin(), "nodes", ErrUnknown, ""},
	} {
		_, err := test.catalog.Resolve(test.name)
		if !errors.Is(err, test.want) || !strings.Contains(fmt.Sprint(err), test.says) {
			t.Errorf("%q: got %v, want %v saying %q", test.name, err, test.want, test.says)
		}
	}
}

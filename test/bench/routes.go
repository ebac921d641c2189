package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/lab"
)

// route is one request. In its path and body, NS stands for the namespace, and SEQ for a number that is new each time.
type route struct {
	name, method, path string
	// media is what it accepts, or else the type of its body.
	media, body string
	// notInKCP says that kcp alone cannot answer it.
	notInKCP bool
}

const (
	asTable    = "application/json;as=Table;v=v1;g=meta.k8s.io"
	aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	mergePatch = string(types.MergePatchType)
	strategic  = string(types.StrategicMergePatchType)
)

func (s *site) routes() []route {
	const all, some, pod = "/apis/apps/v1/deployments", "/apis/apps/v1/namespaces/NS/deployments", "/api/v1/namespaces/NS/pods/web"
	manifest := func(o object) string {
		o["metadata"] = object{"name": "new-SEQ"}
		return string(got(json.Marshal(o)))
	}
	one, deployment := some+"/"+s.nameOf(0), manifest(s.deployment(0))
	return []route{
		{name: "the version", path: "/version"},
		{name: "discovery, the core group", path: "/api/v1"},
		{name: "discovery, the groups", path: "/apis"},
		{name: "discovery, aggregated", path: "/apis", media: aggregated, notInKCP: true},
		{name: "OpenAPI v3, the index", path: "/openapi/v3"},
		{name: "OpenAPI v3, apps", path: "/openapi/v3/apis/apps/v1", notInKCP: true},
		{name: "OpenAPI v2", path: "/openapi/v2", media: "application/com.github.proto-openapi.spec.v2@v1.0+protobuf", notInKCP: true},
		{name: "a get", path: one},
		{name: "a list", path: all},
		{name: "a table", path: all, media: asTable},
		{name: "a table for --sort-by", path: all + "?includeObject=Object&limit=500", media: asTable, notInKCP: true},
		{name: "a list of autoscalers in v1", path: "/apis/autoscaling/v1/horizontalpodautoscalers", notInKCP: true},
		{name: "a create", method: http.MethodPost, path: some, body: deployment},
		{name: "an update without a version", method: http.MethodPut, path: some + "/new-SEQ", body: deployment, notInKCP: true},
		{name: "a strategic merge patch", method: http.MethodPatch, path: some + "/new-SEQ", media: strategic, notInKCP: true,
			body: `{"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "example.test/web:2"}]}}}}`},
		{name: "a write of a status", method: http.MethodPatch, path: some + "/new-SEQ/status", media: mergePatch, body: `{"status": {"collisionCount": 1}}`},
		{name: "a get of a scale", path: some + "/new-SEQ/scale"},
		{name: "a write of a scale", method: http.MethodPatch, path: some + "/new-SEQ/scale", media: mergePatch, body: `{"spec": {"replicas": 2}}`},
		{name: "a deletion", method: http.MethodDelete, path: some + "/new-SEQ"},
		{name: "an apply", method: http.MethodPatch, path: some + "/new-SEQ?fieldManager=bench", media: string(types.ApplyYAMLPatchType), body: deployment},
		{name: "the create of a Service", method: http.MethodPost, path: "/api/v1/namespaces/NS/services", body: manifest(s.webService(0))},
		{name: "a short log", path: pod + "/log?container=lines", notInKCP: true},
		{name: "an eviction, as a dry run", method: http.MethodPost, path: pod + "/eviction?dryRun=All", notInKCP: true,
			body: `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}}`},
		{name: "a resize, as a dry run", method: http.MethodPatch, path: pod + "/resize?dryRun=All", media: strategic, notInKCP: true,
			body: `{"spec": {"containers": [{"name": "lines", "resources": {"requests": {"cpu": "200m"}}}]}}`},
		{name: "an ephemeral container, as a dry run", method: http.MethodPatch, path: pod + "/ephemeralcontainers?dryRun=All", media: strategic, notInKCP: true,
			body: `{"spec": {"ephemeralContainers": [{"name": "debug", "image": "example.test/debug:1"}]}}`},
	}
}

// caller sends routes to one server.
type caller struct {
	column, namespace string
	lab.Access
	client *http.Client
}

func newCaller(column, namespace string, access lab.Access) caller {
	return caller{column, namespace, access, got(rest.HTTPClientFor(access.Config()))}
}

// time returns milliseconds.
func (c caller) time(r route, sequence int) float64 {
	fill := strings.NewReplacer("NS", c.namespace, "SEQ", fmt.Sprint(c.column, sequence)).Replace
	request := got(http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), c.URL+fill(r.path), strings.NewReader(fill(r.body))))
	header := "Accept"
	if r.body != "" {
		header = "Content-Type"
	}
	request.Header.Set(header, cmp.Or(r.media, "application/json"))
	return 1000 * seconds(func() {
		answer, err := c.client.Do(request)
		must(err)
		defer answer.Body.Close()
		if answer.StatusCode >= http.StatusMultipleChoices {
			must(fmt.Errorf("%s, %s: %s: %s", c.column, r.name, answer.Status, got(io.ReadAll(answer.Body))))
		}
		got(io.Copy(io.Discard, answer.Body))
	})
}

// timeRoutes compares the gateway with kcp alone, which is the floor, and with the plain cluster, which is the peer. The floor's
// writes go to a Namespace that no cluster runs, and still pass the webhooks.
func (s *site) timeRoutes() {
	const repeats = 7
	s.up.createNamespace("unplaced", nil)
	s.up.create(deployments, s.deploymentIn("unplaced"))
	callers := []caller{newCaller(floorName, "unplaced", s.Access), newCaller(agentName, s.namespaceOf(0), s.through), newCaller(peerName, s.mapped, s.cluster.Access)}
	for _, r := range s.routes() {
		if r.media == aggregated { // The gateway remembers the documents once the CRDs have been the same for a second.
			s.record(r.name+", the first time", agentName, callers[1].time(r, 0))
			time.Sleep(time.Second)
		}
		times := map[string]series{}
		for i := range repeats {
			for _, c := range callers {
				if c.column == floorName && r.notInKCP {
					continue
				}
				times[c.column] = append(times[c.column], c.time(r, i))
				if r.method != "" {
					time.Sleep(aftermath)
				}
			}
		}
		for _, column := range columns {
			if len(times[column]) > 0 {
				s.record(r.name, column, times[column].percentile(50))
			}
		}
	}
}

func (s *site) deploymentIn(namespace string) object {
	d := s.deployment(0)
	d["metadata"].(object)["namespace"] = namespace
	return d
}

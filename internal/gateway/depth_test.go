package gateway

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestDepth(t *testing.T) {
	for body, want := range map[string]int{
		"":                          0,
		"kind: '{{{{'":              0,
		" \n" + nested(7):           7,
		`[{"a": []}, {"b": {}}]`:    3,
		`{"a": "{{{\"[[[", "b": 1}`: 1,
		`{"a": "\\", "b": [[`:       3,
	} {
		if got := depthOf([]byte(body)); got != want {
			t.Errorf("%s has the depth %d, want %d", body, got, want)
		}
	}
}

func TestEachRouteRefusesADeepBody(t *testing.T) {
	open := &tunnels{}
	open.add(agentID{"shop", "east"}, &tunnel.Tunnel{Transport: countingAgent{&atomic.Int32{}}, Streams: make(tunnel.Slots, 1)})
	gateway := newChain(t.Context(), Options{}, connectTo(t, http.HandlerFunc(kcpWithMount)), tunnel.Replica{}, open, &currentCallback{})
	const pods = "/api/v1/namespaces/shop/pods"
	for route, refuses := range map[string]bool{
		"PATCH " + pods + "/web":                                                 true,
		"PATCH " + pods + "/web/resize":                                          true,
		"PUT " + pods + "/web/ephemeralcontainers":                               true,
		"POST " + pods + "/web/eviction":                                         true,
		"POST " + pods:                                                           true,
		"PUT " + pods + "/web":                                                   true,
		"PUT /apis/apps/v1/namespaces/shop/deployments/web/scale":                true,
		"PATCH /apis/example.com/v1/parts/one":                                   true,
		"POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies": true,
		"PATCH " + pods + "/web/proxy/":                                          false,
	} {
		for _, depth := range []int{maxDepth, maxDepth + 1} {
			method, path, _ := strings.Cut(route, " ")
			request := httptest.NewRequestWithContext(t.Context(), method, "/clusters/shop"+path+"?dryRun=All", strings.NewReader(nested(depth)))
			request.Header.Set("Authorization", userToken)
			request.Header.Set("Content-Type", strategic)
			answer := httptest.NewRecorder()
			gateway.ServeHTTP(answer, request)
			if refused := strings.Contains(answer.Body.String(), "levels deep"); refused != (refuses && depth > maxDepth) {
				t.Errorf("%s at the depth %d: the answer is %d %.200s", route, depth, answer.Code, answer.Body)
			}
		}
	}
}

func TestFlatJSONPatchBuildsNothingHuge(t *testing.T) {
	repeat := func(operations string, times int) string {
		return `[{"op": "add", "path": "/a", "value": {"b": "` + strings.Repeat("x", 1<<10) + `"}}` + strings.Repeat(", "+operations, times) + "]"
	}
	const sink = `{"op": "add", "path": "/c", "value": {}}, {"op": "move", "from": "/a", "path": "/c/a"}, {"op": "move", "from": "/c", "path": "/a"}`
	const double = `{"op": "copy", "from": "/a", "path": "/a/b"}, {"op": "copy", "from": "/a/b", "path": "/a/c"}`
	for name, c := range map[string]struct{ patch, refusal string }{
		"a few moves":     {patch: repeat(sink, 3)},
		"many moves":      {repeat(sink, maxDepth), "levels deep"},
		"a long path":     {repeat(`{"op": "remove", "path": "`+strings.Repeat("/a", maxDepth+1)+`"}`, 1), "levels deep"},
		"doubling":        {repeat(double, 14), "size increase"},
		"many operations": {repeat(`{"op": "add", "path": "/b", "value": 1}`, maxOperations), "operations"},
	} {
		_, err := applyPatch(types.JSONPatchType, []byte("{}"), []byte(c.patch), &corev1.Pod{})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want a refusal with %q", name, err, c.refusal)
		}
	}
}

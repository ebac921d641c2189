package resources

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var served = catalog.Builtin().With(catalog.API{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "nodes"}, Kind: "Node"})

func describe(s Set) string {
	var parts []string
	for _, r := range s.All {
		text := r.Name + "/" + r.Version
		for _, flag := range []struct {
			word string
			set  bool
		}{{"synced", r.Synced}, {"mirrored", r.Mirrored}, {"configured", len(r.Settings) > 0}, {"wrong", r.Err != nil}} {
			if flag.set {
				text += " " + flag.word
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func TestResolve(t *testing.T) {
	list := strings.Fields
	for want, options := range map[string]config.Options{
		"deployments.apps/v1 synced configured":              {Resources: list("deploy Deployment"), Kinds: []config.Kind{{Resource: "deployments.apps"}}},
		"pods/v1 synced mirrored, nodes/v1":                  {Resources: list("pods"), Mirror: list("po events"), ServeOnly: list("nodes")},
		"horizontalpodautoscalers.autoscaling/v1 synced":     {Resources: list("hpa hpa.v1.autoscaling hpa")},
		"gadgets/ synced wrong, services/v1 synced":          {Resources: list("gadgets svc")},
		"nodes/v1 mirrored wrong":                            {Mirror: list("nodes")},
		"events/v1 synced, persistentvolumeclaims/v1 synced": {Resources: list("events pvc")},
	} {
		s := Resolve(served.Resolve, options)
		if got := describe(s); got != want || (s.Err() != nil) != strings.Contains(want, "wrong") {
			t.Errorf("got %q and %v, want %q", got, s.Err(), want)
		}
		if relays := strings.Contains(fmt.Sprint(options.Mirror), "events"); s.RelaysEvents() != relays {
			t.Errorf("%s: whether Events are relayed is not %t", want, relays)
		}
	}
}

func TestOperatorsDefaultAccountReplacesOurs(t *testing.T) {
	own := config.Manifest{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"name": "default"}, "imagePullSecrets": []any{}}
	objects, err := NamespaceObjects(config.Options{}, config.Workspace{Objects: []config.Manifest{own}})
	if err != nil || len(objects) != 1 || objects[0].Object["imagePullSecrets"] == nil {
		t.Errorf("got %v and %v, want only the operator's", objects, err)
	}
}

func TestDeviceTemplatesAreADefaultWhereTheClusterServesThem(t *testing.T) {
	const name = kinds.ResourceClaimTemplates
	if r, _ := Resolve(served.Resolve, config.Default()).Get(name); !r.Synced {
		t.Errorf("where the cluster has them, got %+v", r)
	}
	if s := Resolve(new(catalog.Catalog).Resolve, config.Options{Resources: []string{name}}); len(s.All)+len(s.Synced) > 0 {
		t.Errorf("where it lacks them, got %+v", s)
	}
}

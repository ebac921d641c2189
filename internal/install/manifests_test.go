package install

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

func objectsByName(t *testing.T, agent Agent) map[string]*unstructured.Unstructured {
	t.Helper()
	objects, err := agent.Objects(rights.Needs{Options: agent.Options})
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*unstructured.Unstructured{}
	for _, o := range objects {
		byName[o.GetKind()+"/"+o.GetName()] = o
	}
	return byName
}

func agentNamed(target string) Agent {
	agent := Agent{Options: config.Default(), Image: "syncer", NameServer: true}
	agent.SyncTargetName = target
	return agent
}

// A Deployment's selector cannot be changed, so an installed one could not be upgraded to another.
func TestSelectorsStayAsReleased(t *testing.T) {
	objects := objectsByName(t, agentNamed("east"))
	for name, want := range map[string]map[string]string{
		"Deployment/kcp-syncer-east":       {"app.kubernetes.io/name": "kcp-syncer", "app.kubernetes.io/instance": "east"},
		"Deployment/kcp-syncer-names-east": {"kcp-syncer.dev/dns": "east.all"},
	} {
		got, _, _ := unstructured.NestedStringMap(objects[name].Object, "spec", "selector", "matchLabels")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the selector of %s (-want +got):\n%s", name, diff)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	for _, text := range []string{"007", "true", "${name} $name $$", "\"}]\n---\nkind: Secret\r\n", `back\slash <é>`} {
		agent := agentNamed("1e3")
		agent.Image, agent.WorkloadCA = text, []byte(text)
		objects := objectsByName(t, agent)
		ca, _, _ := unstructured.NestedString(objects["ConfigMap/kcp-syncer-1e3"].Object, "data", workloadCAFile)
		containers, _, _ := unstructured.NestedSlice(objects["Deployment/kcp-syncer-names-1e3"].Object, "spec", "template", "spec", "containers")
		container := containers[0].(map[string]any)
		got := []any{ca, container["image"], container["args"].([]any)[1]}
		if diff := cmp.Diff([]any{text, text, "1e3"}, got); diff != "" {
			t.Errorf("the CA, the image and the target (-want +got):\n%s", diff)
		}
	}
}

func TestEmptyListOfNamesGrantsNothing(t *testing.T) {
	agent := agentNamed("east")
	agent.ExistingNamespaces, agent.Namespaces = true, []string{"shop"}
	text, err := YAML([]*unstructured.Unstructured{objectsByName(t, agent)["ClusterRole/kcp-syncer-east:kcp-syncer"]})
	if err != nil || strings.Contains(string(text), "customresourcedefinitions") {
		t.Errorf("an agent with no resources may read CRDs (%v):\n%s", err, text)
	}
}

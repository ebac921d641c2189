package defaults

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// The values of the defaults are compared with a cluster's by the differential test in test/e2e. These tables have the cases that
// a cluster does not have.

func parse(t *testing.T, text string) (object *unstructured.Unstructured) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func expect(t *testing.T, object *unstructured.Unstructured, want map[field.Path]string) {
	t.Helper()
	for path, value := range want {
		if got, _ := json.Marshal(path.Values(object.Object)); string(got) != value {
			t.Errorf("%s is %s, want %s", path, got, value)
		}
	}
}

func deploymentWith(fields, container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {` + fields + ` template: {spec: {containers: [{name: app, ` + container + `}]}}}}`
}

func podWith(container string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, ` + container + `}]}}`
}

func serviceWith(metadata, spec string) string {
	return `{apiVersion: v1, kind: Service, metadata: {name: web, ` + metadata + `}, spec: {` + spec + `}}`
}

const (
	pullPolicies = "spec.template.spec.containers[*].imagePullPolicy"
	nodePorts    = "spec.ports[*].nodePort"
	absent       = "null"
	// recorded is the metadata of a Service whose address and node ports are the cluster's choice.
	recorded = `annotations: {kcp-syncer.dev/allocated: '{"spec.clusterIP": ["10.0.0.1"], "spec.ports[*].nodePort": [30001, 30002]}'}`
)

func TestComplete(t *testing.T) {
	allocated := serviceWith(recorded,
		`type: NodePort, clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30002}]`)
	for name, c := range map[string]struct {
		written, old string
		want         map[field.Path]string
	}{
		"fields of a newer cluster stay, even false ones": {
			written: deploymentWith(`future: false,`, `image: a, future: {size: 0}, stdin: false`),
			want: map[field.Path]string{
				"spec.future": "[false]", "spec.template.spec.containers[*].future": `[{"size":0}]`, "spec.template.spec.containers[*].stdin": absent, pullPolicies: `["Always"]`,
			},
		},
		"a field of the wrong type is for others to refuse": {
			written: deploymentWith(``, `image: a, ports: 80`),
			want:    map[field.Path]string{"spec.template.spec.containers[*].ports": "[80]", pullPolicies: absent},
		},
		"a template without defaults stays while it does not change": {
			written: deploymentWith(`replicas: 2,`, `image: a, resources: {}`), old: deploymentWith(``, `image: a`),
			want: map[field.Path]string{"spec.replicas": "[2]", "spec.template": `[{"spec":{"containers":[{"image":"a","name":"app"}]}}]`},
		},
		"a template gets them with its next change": {
			written: deploymentWith(``, `image: "a:2"`), old: deploymentWith(``, `image: a`),
			want: map[field.Path]string{pullPolicies: `["IfNotPresent"]`},
		},
		"a Pod without defaults never gets them": {
			written: podWith(`image: b`), old: podWith(`image: a`),
			want: map[field.Path]string{"spec": `[{"containers":[{"image":"b","name":"app"}]}]`},
		},
		"a Job without defaults never gets them": {
			written: `{apiVersion: batch/v1, kind: Job, spec: {activeDeadlineSeconds: 1}}`, old: `{apiVersion: batch/v1, kind: Job, spec: {}}`,
			want: map[field.Path]string{"spec.suspend": absent, "spec.completions": absent},
		},
		"another strategy gets a null, which keeps the CRD's default away": {
			written: deploymentWith(`strategy: {type: Recreate, rollingUpdate: {maxSurge: 25%}},`, `image: a`),
			want:    map[field.Path]string{"spec.strategy": `[{"rollingUpdate":null,"type":"Recreate"}]`},
		},
		"no label that would place it is inherited": {
			written: `{apiVersion: v1, kind: ReplicationController, spec: {template: {metadata: {labels: {app: web, kcp-syncer.dev/target: east}}}}}`,
			want:    map[field.Path]string{"metadata.labels": `[{"app":"web"}]`},
		},
		"an update keeps what was allocated, with its record": {
			written: serviceWith(``, `type: NodePort, ports: [{name: b, port: 3}, {name: c, port: 4}]`), old: allocated,
			want: map[field.Path]string{"spec.clusterIP": `["10.0.0.1"]`, nodePorts: "[30002]",
				"metadata.annotations": `[{"kcp-syncer.dev/allocated":"{\"spec.clusterIP\": [\"10.0.0.1\"], \"spec.ports[*].nodePort\": [30001, 30002]}"}]`},
		},
		"an update drops what a user chose, which a cluster may have refused": {
			written: serviceWith(``, `type: NodePort, ports: [{port: 1}]`), old: serviceWith(``, `type: NodePort, clusterIP: 10.0.0.1, ports: [{port: 1, nodePort: 30001}]`),
			want: map[field.Path]string{"spec.clusterIP": absent, nodePorts: absent},
		},
		"a headless Service stays so": {
			written: serviceWith(``, ``), old: serviceWith(``, `clusterIP: None`),
			want: map[field.Path]string{"spec.clusterIP": `["None"]`},
		},
		"a vast quantity is not worked out": {
			written: podWith(`image: a, resources: {limits: {cpu: "1e-99999"}}`),
			want:    map[field.Path]string{"spec.containers[*].resources": `[{"limits":{"cpu":"1e-99999"}}]`},
		},
		"a node port can move to another port": {
			written: serviceWith(``, `type: NodePort, ports: [{name: a, port: 1}, {name: b, port: 2, nodePort: 30001}]`), old: allocated,
			want: map[field.Path]string{nodePorts: "[30001]"},
		},
		"a new node port on the wrong type is for the cluster to refuse": {
			written: serviceWith(``, `ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30009}]`), old: allocated,
			want: map[field.Path]string{nodePorts: "[30009]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := Write{Object: parse(t, c.written), Old: parse(t, c.old)}
			completed := Complete(w)
			expect(t, completed, c.want)
			if diff := cmp.Diff(parse(t, c.written), w.Object); diff != "" {
				t.Errorf("the written object has changed:\n%s", diff)
			}
			if again := Patch(Write{Object: completed, Old: w.Old}); again != nil {
				t.Errorf("a second call patches %s", again)
			}
		})
	}
}

func TestPatchGivesTheCompletedSpec(t *testing.T) {
	var limits corev1.LimitRange
	if err := yaml.Unmarshal([]byte(`spec: {limits: [{type: Pod, max: {cpu: 9}}, {type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}`), &limits); err != nil {
		t.Fatal(err)
	}
	w := Write{Object: parse(t, podWith(`image: a, resources: {requests: {cpu: 0.5}}`)), LimitRanges: []corev1.LimitRange{limits}}
	patch, err := jsonpatch.DecodePatch(Patch(w))
	if err != nil {
		t.Fatal(err)
	}
	written, _ := w.Object.MarshalJSON()
	patched, err := patch.Apply(written)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, parse(t, string(patched)), map[field.Path]string{
		"spec.containers[*].resources": `[{"limits":{"cpu":"2"},"requests":{"cpu":"500m","memory":"1Mi"}}]`, "spec.serviceAccountName": `["default"]`,
	})
}

func TestCompleteApplied(t *testing.T) {
	stored := func(text string) *unstructured.Unstructured { return Complete(Write{Object: parse(t, text)}) }
	for name, c := range map[string]struct {
		body string
		old  *unstructured.Unstructured
		want map[field.Path]string
	}{
		"only lists get defaults": {
			body: deploymentWith(``, `image: a`),
			want: map[field.Path]string{pullPolicies: `["Always"]`, "spec.template.spec.dnsPolicy": absent, "spec.strategy": absent, "status": absent},
		},
		"a part stays a part": {
			body: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0}}`, old: stored(deploymentWith(``, `image: a`)),
			want: map[field.Path]string{"spec": `[{"replicas":0}]`},
		},
		"an empty value stays only where it clears one": {
			body: deploymentWith(`paused: false, minReadySeconds: 0,`, `image: a`), old: stored(deploymentWith(`paused: true,`, `image: a`)),
			want: map[field.Path]string{"spec.paused": "[false]", "spec.minReadySeconds": absent},
		},
		"a strategy keeps its settings when it loses its type": {
			body: deploymentWith(`strategy: {rollingUpdate: {maxSurge: 2}},`, `image: a`), old: stored(deploymentWith(`strategy: {type: Recreate},`, `image: a`)),
			want: map[field.Path]string{"spec.strategy": `[{"rollingUpdate":{"maxSurge":2}}]`},
		},
		"an unchanged list without defaults stays so": {
			body: deploymentWith(``, `image: a`), old: parse(t, deploymentWith(``, `image: a`)),
			want: map[field.Path]string{pullPolicies: absent},
		},
		"ports keep their node ports, and the address is not claimed": {
			body: serviceWith(``, `type: NodePort, ports: [{port: 1}]`), old: stored(serviceWith(recorded, `type: NodePort, clusterIP: 10.0.0.1, ports: [{port: 1, nodePort: 30001}]`)),
			want: map[field.Path]string{nodePorts: "[30001]", "spec.clusterIP": absent},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, CompleteApplied(parse(t, c.body), c.old), c.want) })
	}
}

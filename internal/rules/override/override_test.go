package override

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// These are defaults: -rapid.seed and -rapid.checks still explore further.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

const (
	web = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
		template: {spec: {containers: [{name: app, image: app}, {name: proxy, image: proxy}]}}}}`
	widget = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {parts: [{name: a}, {name: b}], size: 1}}`
	images = "spec.template.spec.containers[*].image"
)

var (
	east          = Cluster{Name: "east", Labels: map[string]string{"region": "eu", "zone": "007"}}
	deployment, _ = kinds.For(schema.GroupResource{Group: "apps", Resource: "deployments"}, nil)
)

type fataler interface{ Fatal(...any) }

func parse[T any](t fataler, text string) (parsed T) {
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func setOf(t fataler, mode, overrides string) Set {
	return Of("eu", parse[api.PlacementSpec](t, "{mode: "+mode+", overrides: ["+overrides+"]}"))
}

func onWeb(patch string) string { return "{target: {kind: Deployment}, patch: " + patch + "}" }

func inPods(spec string) string { return onWeb("{spec: {template: {spec: " + spec + "}}}") }

func TestApply(t *testing.T) {
	image := func(value string) string { return inPods(`{containers: [{name: proxy, image: "` + value + `"}]}`) }
	for name, c := range map[string]struct {
		object, overrides string
		path              field.Path
		want              string
	}{
		"lists merge by their keys": {web, image("${cluster.name}/${cluster.labels.zone}"), images, "[app east/007]"},
		"the later counts":          {web, image("a") + "," + image("b"), images, "[app b]"},
		"other variables stay":      {web, image("${HOME}$(X)${cluster}"), images, "[app ${HOME}$(X)${cluster}]"},
		"an item can go":            {web, inPods(`{containers: [{name: proxy, $patch: delete}]}`), images, "[app]"},
		"another cluster":           {web, `{clusters: {matchLabels: {region: us}}, target: {kind: Deployment}, patch: {spec: {replicas: 9}}}`, "spec.replicas", "[2]"},
		"another name":              {web, `{target: {kind: Deployment, name: db}, patch: {spec: {replicas: 9}}}`, "spec.replicas", "[2]"},
		"another group":             {web, `{target: {kind: Deployment, group: example.com}, patch: {spec: {replicas: 9}}}`, "spec.replicas", "[2]"},
		"a custom kind's lists":     {widget, `{target: {kind: Widget}, patch: {spec: {parts: [{name: c}]}}}`, "spec.parts[*].name", "[c]"},

		"a missing label": {web, image("${cluster.labels.rack}"), "", "the cluster east lacks rack"},
		"a selector":      {web, onWeb(`{spec: {$retainKeys: [replicas]}}`), "", "cannot change spec.selector"},
		"a name":          {widget, `{target: {kind: Widget}, patch: {metadata: null}}`, "", "of the metadata"},
		"our marks":       {web, onWeb(`{metadata: {annotations: {kcp-syncer.dev/identity: cluster}}}`), "", "of the metadata"},
		"a claim":         {web, inPods(`{volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}`), "", "which claims"},
		"the strategy":    {web, onWeb(`{spec: {strategy: {type: Recreate}}}`), "", "stop surging"},
		"an item's key":   {web, inPods(`{containers: [{image: a}]}`), "", "cannot be merged"},
		"a malformed key": {web, inPods(`{containers: [{name: {a: b}}, {name: {a: b}}]}`), "", "cannot be merged"},
	} {
		original := parse[*unstructured.Unstructured](t, c.object)
		before := original.DeepCopy()
		changed, err := setOf(t, api.ModeEach, c.overrides).Apply(deployment, original, east)
		got := fmt.Sprint(err)
		if err == nil && c.path != "" {
			got = fmt.Sprint(c.path.Values(changed.Object))
		}
		if !strings.Contains(got, c.want) || !reflect.DeepEqual(original, before) {
			t.Errorf("%s: got %s, want %s, and the original is %v", name, got, c.want, original)
		}
	}
}

func TestCheck(t *testing.T) {
	for override, want := range map[string]string{
		inPods(`{containers: [{name: a, resources: {limits: {cpu: "${cluster.labels.cpu}"}}}, {name: b, $patch: delete}]}`): "<nil>",
		`{target: {kind: Service, group: serving.knative.dev}, patch: {spec: {traffic: []}}}`:                               "<nil>",
		onWeb(`{spec: {replicas: 3}}`):                           "give the clusters weights",
		onWeb(`{spec: {paused: "${cluster.name}"}}`):             "spec.paused",
		onWeb(`{spec: {pause: true}}`):                           `unknown field "spec.pause"`,
		onWeb(`{metadata: {labels: {a: "${cluster.name"}}}`):     "closing brace",
		onWeb(`{metadata: {labels: {a: "${cluster.labels.}"}}}`): "there is no variable",
		onWeb(`{metadata: {labels: {"${cluster.name}": a}}}`):    "only a value can",
		onWeb(`[]`): "not an object",
		`{target: {kind: Secret}, patch: {data: {}}}`: "cannot change a Secret",
		`{target: {kind: Namespace}, patch: {}}`:      "cannot change a Namespace",
	} {
		if got := fmt.Sprint(setOf(t, api.ModeSplit, override).Check()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", override, got, want)
		}
	}
}

func TestAValueStaysText(t *testing.T) {
	overrides := setOf(t, api.ModeOne, inPods(`{containers: [{name: app, image: "${cluster.labels.zone}"}]}`))
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"true", "007", "null", `"}],"x":[{"`, "${cluster.name}", "$1"})).Draw(t, "value")
		changed, err := overrides.Apply(deployment, parse[*unstructured.Unstructured](t, web), Cluster{Name: "east", Labels: map[string]string{"zone": value}})
		if err != nil || !reflect.DeepEqual(field.Path(images).Values(changed.Object), []any{value, "proxy"}) {
			t.Fatalf("got %v and %v", changed, err)
		}
	})
}

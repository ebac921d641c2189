package autoscaler

import (
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestRoundTripLosesNothing(t *testing.T) {
	const service, hits = `describedObject: {apiVersion: v1, kind: Service, name: web}`, `metric: {name: hits, selector: {matchLabels: {a: b}}}`
	for _, c := range []struct{ spec, status string }{
		{spec: `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}`},
		{spec: `{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 100m}}}`},
		{spec: `{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}`},
		{spec: `{type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 50}}}`},
		{spec: `{type: Pods, pods: {` + hits + `, target: {type: AverageValue, averageValue: "5"}}}`},
		{spec: `{type: Object, object: {` + service + `, ` + hits + `, target: {type: Value, value: "5"}}}`},
		{spec: `{type: Object, object: {` + service + `, ` + hits + `, target: {type: AverageValue, averageValue: "5"}}}`},
		{spec: `{type: External, external: {` + hits + `, target: {type: Value, value: "5"}}}`},
		{spec: `{type: External, external: {` + hits + `, target: {type: AverageValue, averageValue: "5"}}}`},
		{status: `{type: Resource, resource: {name: cpu, current: {averageUtilization: 50, averageValue: 1m}}}`},
		{status: `{type: Pods, pods: {` + hits + `, current: {averageValue: "5"}}}`},
		{status: `{type: Object, object: {` + service + `, ` + hits + `, current: {averageValue: "5"}}}`},
		{status: `{type: External, external: {` + hits + `, current: {value: "5"}}}`},
	} {
		spec, status := "metrics: ["+c.spec+"]", ""
		if c.spec == "" {
			spec, status = "behavior: {scaleUp: {tolerance: 50m, stabilizationWindowSeconds: 0}}", "currentMetrics: ["+c.status+"]"
		}
		want := parse(t, fmt.Sprintf(`
apiVersion: autoscaling/v2
metadata: {name: web}
spec: {maxReplicas: 3, %s}
status: {currentReplicas: 1, desiredReplicas: 2, conditions: [{type: AbleToScale, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}], %s}`, spec, status))
		got := runtime.DeepCopyJSON(want)
		if err := ToV1(got); err != nil {
			t.Fatal(err)
		}
		if err := ToV2(got); err != nil {
			t.Fatal(err)
		}
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("%v:\n%s", c, difference)
		}
	}
}

func TestApplySetsOnlyItsOwnFields(t *testing.T) {
	got := parse(t, "apiVersion: autoscaling/v1\nspec: {minReplicas: 2, typo: 1}")
	if err := ToV2(got); err != nil || !cmp.Equal(got, parse(t, "apiVersion: autoscaling/v2\nspec: {minReplicas: 2, typo: 1}")) {
		t.Errorf("it became %v: %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for object, want := range map[string]string{
		`spec: {metrics: []}`: "autoscaling/v1 has no field spec.metrics",
		`metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: "{}"}}`: "autoscaling.alpha.kubernetes.io/metrics is malformed",
	} {
		if err := ToV2(parse(t, object)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", object, err)
		}
	}
}

func TestAnswers(t *testing.T) {
	const (
		v2 = `{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","spec":{"maxReplicas":3}}`
		v1 = `{"apiVersion":"autoscaling/v1","kind":"HorizontalPodAutoscaler","spec":{"maxReplicas":3},"status":{"currentReplicas":0,"desiredReplicas":0}}`
	)
	for _, c := range []struct {
		isList     bool
		sent, want string
	}{
		{true, `{"apiVersion":"autoscaling/v2","items":[` + v2 + `,` + v2 + `],"metadata":{"continue":"a"}}`, `{"apiVersion":"autoscaling/v1","items":[` + v1 + `,` + v1 + `],"metadata":{"continue":"a"}}`},
		{true, `{"kind":"Table","rows":null}`, `{"kind":"Table","rows":null}`},
		{true, `{"rows":[{"object":` + v2 + `}]}`, `{"rows":[{"object":` + v1 + `}]}`},
		{false, `{"object":` + v2 + `}{"object":{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler"}}`, `{"object":` + v1 + `}{"object":{"apiVersion":"autoscaling/v1","kind":"HorizontalPodAutoscaler"}}`},
		{true, `{"items":[` + v2, ""},
	} {
		out := httptest.NewRecorder()
		answer := NewAnswer(out, c.isList)
		answer.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = io.WriteString(answer, c.sent)
		if err := answer.Close(); (err != nil) != (c.want == "") {
			t.Errorf("%s gives %v", c.sent, err)
		} else if got := strings.ReplaceAll(out.Body.String(), "\n", ""); err == nil && got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kcp-syncer/syncer/test/harness"
)

// richAutoscaler has all that v1 has no field for. It leaves nothing to defaults.
const richAutoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: rich}, spec: {
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 4,
  behavior: {scaleUp: {selectPolicy: Max, stabilizationWindowSeconds: 5, policies: [{type: Pods, value: 2, periodSeconds: 30}]},
    scaleDown: {selectPolicy: Min, stabilizationWindowSeconds: 9, policies: [{type: Percent, value: 10, periodSeconds: 60}]}},
  metrics: [
    {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}},
    {type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 30}}},
    {type: Pods, pods: {metric: {name: packets, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: 1k}}},
    {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 2k}}},
    {type: External, external: {metric: {name: queue, selector: {matchLabels: {c: d}}}, target: {type: AverageValue, averageValue: "30"}}},
    {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}}`

const oldAutoscaler = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: %s}, spec: {
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 6, targetCPUUtilizationPercentage: %d}}`

// autoscalerStory uses autoscaling/v1 in every way, and notes what each step leaves in both versions.
type autoscalerStory struct {
	t      *testing.T
	side   *harness.Side
	client *kubernetes.Clientset
	seen   []any
}

func (s *autoscalerStory) note(step string, answer *autoscalingv1.HorizontalPodAutoscaler, err error) *autoscalingv1.HorizontalPodAutoscaler {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s at %s: %v", step, s.side.URL, err)
	}
	stored, err := s.client.AutoscalingV2().HorizontalPodAutoscalers(s.side.Namespace).Get(s.t.Context(), answer.Name, metav1.GetOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	shown := map[string]string{}
	for key, value := range answer.Annotations {
		if strings.HasPrefix(key, "autoscaling.") {
			shown[key] = value
		}
		if _, leaked := stored.Annotations[key]; leaked && shown[key] != "" {
			s.t.Errorf("%s stored the annotation %s", step, key)
		}
	}
	s.seen = append(s.seen, struct {
		Step        string
		Annotations map[string]string
		Spec        autoscalingv1.HorizontalPodAutoscalerSpec
		Status      autoscalingv1.HorizontalPodAutoscalerStatus
		Stored      autoscalingv2.HorizontalPodAutoscalerSpec
	}{step, shown, answer.Spec, answer.Status, stored.Spec})
	return answer
}

func tellAutoscalerStory(t *testing.T, env *harness.Env, side *harness.Side) []any {
	config := side.Config()
	config.ContentType = "application/vnd.kubernetes.protobuf"
	s := &autoscalerStory{t: t, side: side, client: kubernetes.NewForConfigOrDie(config)}
	ctx, old := t.Context(), s.client.AutoscalingV1().HorizontalPodAutoscalers(side.Namespace)
	get := func(step, name string) *autoscalingv1.HorizontalPodAutoscaler {
		found, err := old.Get(ctx, name, metav1.GetOptions{})
		return s.note(step, found, err)
	}
	patch := func(patchType types.PatchType, text string, subresource ...string) {
		patched, err := old.Patch(ctx, "rich", patchType, []byte(text), metav1.PatchOptions{}, subresource...)
		s.note(text, patched, err)
	}

	side.Apply(richAutoscaler)
	rich := get("get", "rich")
	watch, err := old.Watch(ctx, metav1.ListOptions{ResourceVersion: rich.ResourceVersion, TimeoutSeconds: new(int64(harness.Patience.Seconds()))})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()
	rich.Spec.MaxReplicas = 5
	updated, err := old.Update(ctx, rich, metav1.UpdateOptions{})
	s.note("update", updated, err)
	event := <-watch.ResultChan()
	if watched, is := event.Object.(*autoscalingv1.HorizontalPodAutoscaler); !is {
		t.Fatalf("the watch sent %+v", event)
	} else {
		s.note("watch", watched, nil)
	}
	_, outdated := old.Patch(ctx, "rich", types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "spec": {"maxReplicas": 9}}`, rich.ResourceVersion), metav1.PatchOptions{})
	harness.Equal(t, "whether a patch of an outdated version conflicts", apierrors.IsConflict(outdated), true)

	patch(types.MergePatchType, `{"spec": {"targetCPUUtilizationPercentage": 60}}`)
	patch(types.StrategicMergePatchType, `{"spec": {"minReplicas": 2}}`)
	patch(types.JSONPatchType, `[{"op": "remove", "path": "/metadata/annotations/autoscaling.alpha.kubernetes.io~1behavior"}]`)
	side.Kubectl("apply", "--server-side", "--force-conflicts", "-f", env.File("rich.yaml", fmt.Sprintf(oldAutoscaler, "rich", 70)))
	get("apply", "rich")
	patch(types.MergePatchType, `{"status": {"currentReplicas": 3, "desiredReplicas": 4}}`, "status")
	rich = get("the status", "rich")
	rich.Status.DesiredReplicas = 2
	rich.Annotations["autoscaling.alpha.kubernetes.io/current-metrics"] = `[{"type":"Resource","resource":{"name":"cpu","currentAverageUtilization":45,"currentAverageValue":"90m"}}]`
	rich.Annotations["autoscaling.alpha.kubernetes.io/conditions"] = `[{"type":"AbleToScale","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z","reason":"Ready"}]`
	updated, err = old.UpdateStatus(ctx, rich, metav1.UpdateOptions{})
	s.note("update the status", updated, err)

	for _, percentage := range []int{40, 45} {
		side.Kubectl("apply", "-f", env.File("plain.yaml", fmt.Sprintf(oldAutoscaler, "plain", percentage)))
		get("client-side apply", "plain")
	}
	created, err := old.Create(ctx, &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Name: "typed"}, Spec: rich.Spec}, metav1.CreateOptions{})
	s.note("create", created, err)
	list, err := old.List(ctx, metav1.ListOptions{})
	if err != nil || len(list.Items) != 3 {
		t.Fatalf("the list is %v: %v", list, err)
	}
	s.note("list", &list.Items[1], nil)
	harness.Includes(t, "the table", side.Kubectl("get", "horizontalpodautoscalers.v1.autoscaling"), "TARGETS", "45%")

	side.Kubectl("delete", "hpa.v1.autoscaling", "typed")
	side.ExpectAbsent("horizontalpodautoscalers/typed")
	if err := old.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		t.Fatal(err)
	}
	side.AwaitGone("horizontalpodautoscalers/rich")
	return s.seen
}

// expectOldAutoscalersOfACluster takes namespaces that no agent syncs.
func expectOldAutoscalersOfACluster(t *testing.T, env *harness.Env, workspace, cluster *harness.Side) {
	if difference := cmp.Diff(tellAutoscalerStory(t, env, cluster), tellAutoscalerStory(t, env, workspace)); difference != "" {
		t.Errorf("the workspace differs from the cluster:\n%s", difference)
	}
	harness.Refused(t, "a field of v2", workspace.TryApply(`{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: mixed},
  spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 2, behavior: {}}}`), "use autoscaling/v2")
}

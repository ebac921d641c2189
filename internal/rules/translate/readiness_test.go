package translate

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestHealth(t *testing.T) {
	const deployment, daemons = "apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, strategy: {}}", "apiVersion: apps/v1, kind: DaemonSet"
	const timedOut = "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, message: late}]"
	for _, c := range []struct {
		object, status string
		ready, wanted  int64
		unhealthy      string
	}{
		{deployment, "observedGeneration: 3, replicas: 2, updatedReplicas: 2, readyReplicas: 2", 2, 2, ""},
		{deployment, "", 0, 2, "has 0 of 2 ready"},
		{deployment, "observedGeneration: 2, replicas: 2, updatedReplicas: 2, readyReplicas: 2", 2, 2, "has yet to finish"},
		{deployment, "observedGeneration: 3, replicas: 3, updatedReplicas: 1, readyReplicas: 3", 3, 2, "with 1 of 2 updated"},
		{deployment, "observedGeneration: 3, readyReplicas: 2, " + timedOut, 2, 2, "has failed: late"},
		{deployment, "observedGeneration: 2, readyReplicas: 2, " + timedOut, 2, 2, "has yet to finish"},
		{daemons, "desiredNumberScheduled: 0", 0, 1, "has 0 of 1 ready"},
		{daemons, "observedGeneration: 3, desiredNumberScheduled: 0", 0, 0, ""},
		{"apiVersion: v1, kind: Service", "loadBalancer: {}", 0, 1, ""},
		{"apiVersion: v1, kind: Service", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}", 1, 1, ""},
		{"apiVersion: example.com/v1, kind: Widget", `conditions: [{type: Ready, status: "False", message: broken}]`, 0, 1, "is not ready: broken"},
	} {
		copied := parse(t, "{"+c.object+", metadata: {generation: 3}, status: {"+c.status+"}}")
		kind := kindOf(t, copied)
		r, unhealthy := ReadinessOf(kind, copied), Unhealthy(kind, copied)
		if r.Ready != c.ready || r.Wanted != c.wanted || !strings.Contains(unhealthy, c.unhealthy) || (unhealthy == "") != (c.unhealthy == "") {
			t.Errorf("%s with %s: got %+v and %q", c.object, c.status, r, unhealthy)
		}
	}
}

func TestRevisionLeavesOutWhatPassesAtOnce(t *testing.T) {
	revision := func(metadata, spec string) string {
		original := parse(t, "{apiVersion: v1, kind: Service, metadata: {"+metadata+"}, spec: {"+spec+"}}")
		return Revision(kindOf(t, original), original)
	}
	for _, c := range []struct {
		metadata, spec string
		same           bool
	}{
		{"uid: other, generation: 7, finalizers: [a]", "replicas: 3", true},
		{"annotations: {kubernetes.io/change-cause: a, kubectl.kubernetes.io/last-applied-configuration: a, kcp-syncer.dev/rollout: a}", "", true},
		{`annotations: {kcp-syncer.dev/allocated: '{"spec.clusterIP":["10.0.0.1"]}'}`, "clusterIP: 10.0.0.1", true},
		{"", "metadata: {creationTimestamp: null}, resources: {}", true},
		{"", "podSelector: {}", false},
		{"", "clusterIP: 10.0.0.1", false},
		{"labels: {a: b}", "", false},
		{"annotations: {kcp-syncer.dev/identity: cluster}", "", false},
	} {
		if same := revision(c.metadata, c.spec) == revision("", ""); same != c.same {
			t.Errorf("%s %s: whether it is the same is %t", c.metadata, c.spec, same)
		}
	}
}

func TestUsageCountsEveryPod(t *testing.T) {
	cpu := func(name corev1.ResourceName, amount string) corev1.ResourceList {
		return corev1.ResourceList{name: resource.MustParse(amount)}
	}
	usage := Usage{}
	usage.Add(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpu("cpu", "500m")}}}}}, 3)
	for want, limits := range map[string][2]corev1.ResourceList{
		"": {cpu("cpu", "2"), cpu("cpu", "500m")},
		"they need 1500m of requests.cpu, and 1 is free": {cpu("requests.cpu", "2"), cpu("requests.cpu", "1")},
		"they need 3 of pods, and 2 is free":             {cpu("pods", "2"), nil},
	} {
		if got := usage.Exceeds(limits[0], limits[1]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

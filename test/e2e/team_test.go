package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestTeamWorksWithoutTheGateway(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.install("--resources=deployments,services")
	agent := r.start()
	r.Place("shop")
	team := r.Connect(r.TeamMember("shop", "ann", "")).In("shop")

	team.Kubectl("apply", "-f", r.File("web.yaml", serviceWithSpec("web", `ports: [{port: 80}]`)+"\n---\n"+deployment("web", "web:1")))
	r.Mapped("shop").Await("service/web")

	typo := r.File("typo.yaml", deploymentWith("typo", `{containers: [{name: app, image: a, env: [{name: PORT, value: 8080}]}]}`))
	team.AwaitRefusal("value", "create", "--dry-run=server", "--validate=false", "-f", typo)

	team.Apply(deploymentWith("bad", `{containers: [{name: Not_Valid, image: a}]}`))
	team.AwaitWarning("deployment/bad", "RefusedByCluster")
	team.Await("deployment/web", harness.Contains(".metadata.finalizers", "east"))
	status := r.Syncer("status", "--from-kubeconfig", team.Kubeconfig, "-n", "shop")
	harness.Includes(t, "the status"+status.Stderr, strings.Join(strings.Fields(status.Stdout), " "),
		"Where each runs:", "shop/deployments.apps/web east", "Not in sync: shop/deployments.apps/bad east RefusedByCluster")
	harness.Includes(t, "the error without a namespace", r.Syncer("status", "--from-kubeconfig", team.Kubeconfig).Stderr, "give --namespace")

	r.Up.Expect(eastTarget, harness.Condition("Permitted", ""))
	expectNoRefusal(t, agent)
}

func TestGatewayAnswersLikeACluster(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	gateway, file := r.StartGateway(), filepath.Join(t.TempDir(), "team.kubeconfig")
	r.install(gateway.AgentFlags("--resources=deployments,pods,limitranges,poddisruptionbudgets", "--through-gateway="+file)...)
	// The manifests name the files of the agent's Pod.
	r.start("--gateway-ca-file="+gateway.CertFile, "--workload-ca-file="+gateway.CertFile, "--mirror=pods")
	gateway.AwaitLog("Tunnel open")
	r.Place("shop")
	access := gateway.Through(r.TeamMember("shop", "ann", ""))
	team := r.Connect(access).In("shop")
	team.Apply(deployment("web", "web:1"))

	t.Run("one step for Pods and users", func(t *testing.T) {
		written, err := clientcmd.LoadFromFile(file)
		if err != nil {
			t.Fatal(err)
		}
		harness.Equal(t, "the users' server", written.Clusters[written.CurrentContext].Server, access.URL)
		harness.Includes(t, "the Pods' kubeconfig", r.For(t).Mapped("shop").Credentials("deployment/web", ".spec.template.spec").SecretData("kubeconfig"), gateway.URL())
	})
	t.Run("explain", func(t *testing.T) {
		harness.Includes(t, "the Pod", team.For(t).Kubectl("explain", "pod"), "Pod is a collection of containers")
		harness.Includes(t, "the field", team.For(t).Kubectl("explain", "deployment.spec.template.spec.containers"), "List of containers belonging to the pod")
	})
	t.Run("LimitRanges", func(t *testing.T) {
		r.Up.For(t).In("shop").Apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: []}}`)
		harness.Includes(t, "the list", team.For(t).Kubectl("get", "limitranges"), "NAME", "small")
	})
	t.Run("bearer", func(t *testing.T) {
		expectLowerCaseBearer(t, lab.Access{URL: gateway.URL(), CA: access.CA}, access.Token)
	})
	t.Run("scale", func(t *testing.T) { expectScale(t, team.For(t), r.For(t).Mapped("shop")) })
	t.Run("loose writes", func(t *testing.T) { expectLooseWrites(t, team.For(t)) })
	t.Run("eviction", func(t *testing.T) { expectEviction(t, team.For(t), r.For(t).Mapped("shop")) })
	t.Run("rights", func(t *testing.T) {
		team.For(t).Apply(podWithSpec("guarded", oneContainer))
		for _, subresource := range []string{"resize", "ephemeralcontainers"} {
			_, err := team.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace("shop").
				Patch(t.Context(), "guarded", types.MergePatchType, []byte("{}"), metav1.PatchOptions{}, subresource)
			harness.Refused(t, subresource, err, "kcp does not allow you to patch pods/"+subresource)
		}
	})
}

// A Pod's client names no workspace.
func expectLowerCaseBearer(t *testing.T, anonymous lab.Access, token string) {
	list := typedClient(t, anonymous).CoreV1().RESTClient().Get().Namespace("shop").Resource("configmaps")
	if err := list.SetHeader("Authorization", "bearer "+token).Do(t.Context()).Error(); err != nil {
		t.Error(err)
	}
}

func typedClient(t *testing.T, access lab.Access) *kubernetes.Clientset {
	client, err := kubernetes.NewForConfig(access.Config())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func expectScale(t *testing.T, team, down *harness.Side) {
	deployments := typedClient(t, team.Access).AppsV1().Deployments("shop")
	scale, err := deployments.GetScale(t.Context(), "web", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "the selector", scale.Status.Selector, "app=web")
	scale.ResourceVersion, scale.Spec.Replicas = "", 2
	if _, err := deployments.UpdateScale(t.Context(), "web", scale, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	down.Await("deployment/web", harness.Field(".spec.replicas", "2"))
	team.Kubectl("patch", "deployment/web", "--subresource=scale", "-p", `{"spec": {"replicas": 3}}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "3"))
}

func expectLooseWrites(t *testing.T, team *harness.Side) {
	client := typedClient(t, team.Access).CoreV1()
	nameless := `{"metadata": {"name": "loose"}, "spec": {"containers": [{"name": "app", "image": "a"}]}}`
	var pod corev1.Pod
	err := client.RESTClient().Post().Namespace("shop").Resource("pods").SetHeader("Content-Type", "application/json").Body([]byte(nameless)).Do(t.Context()).Into(&pod)
	harness.Equal(t, "a creation with no kind", err, nil)
	pod.ResourceVersion, pod.Labels = "", map[string]string{"edited": "yes"}
	_, err = client.Pods("shop").Update(t.Context(), &pod, metav1.UpdateOptions{})
	harness.Equal(t, "an update with no version", err, nil)
	team.Expect("pod/loose", harness.Field(".metadata.labels.edited", "yes"))
	pod.ResourceVersion = "1"
	_, err = client.Pods("shop").Update(t.Context(), &pod, metav1.UpdateOptions{})
	harness.Equal(t, "whether an update of an old version conflicts", apierrors.IsConflict(err), true)
}

func expectEviction(t *testing.T, team, down *harness.Side) {
	team.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: db, labels: {app: db}}, spec: {` + oneContainer + `}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}`)
	down.Await("pod/db")
	down.Await("pdb/db")
	down.SetStatus("pod/db", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	down.SetStatus("pdb/db", `{observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}`)
	evict := func(options *metav1.DeleteOptions) error {
		return typedClient(t, team.Access).CoreV1().RESTClient().Post().Namespace("shop").Resource("pods").Name("db").SubResource("eviction").MaxRetries(0).
			Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "db"}, DeleteOptions: options}).Do(t.Context()).Error()
	}
	harness.Equal(t, "whether the budget is the cause", apierrors.HasStatusCause(evict(nil), policyv1.DisruptionBudgetCause), true)

	down.SetStatus("pdb/db", `{disruptionsAllowed: 1, currentHealthy: 2}`)
	harness.Refused(t, "another Pod's eviction", evict(metav1.NewPreconditionDeleteOptions("other")), "preconditions")
	harness.Equal(t, "a dry run", evict(&metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}), nil)
	down.Expect("pod/db", harness.Field(".metadata.deletionTimestamp", ""))
	harness.Equal(t, "the eviction", evict(nil), nil)
	team.AwaitGone("pod/db")
	down.ExpectAbsent("pod/db")
}

// A CRD stands in for the cluster's metrics server.
const podMetricsCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: pods.metrics.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: metrics.k8s.io, scope: Namespaced, names: {kind: PodMetrics, plural: pods}, versions: [{name: v1beta1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestTopShowsOnlyTheWorkspacesPods(t *testing.T) {
	env := harness.New(t).WithNewCluster()
	gateway := env.StartGateway()
	env.StartAgent(gateway.AgentFlags("--resources=pods")...)
	gateway.AwaitLog("Tunnel open")
	env.Place("shop").Apply(podWithSpec("web", oneContainer))
	down := env.Mapped("shop")
	down.Await("pod/web")
	team := env.Connect(gateway.Through(env.TeamMember("shop", "ann", `{apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}`))).In("shop")
	_, err := team.TryKubectl("top", "pods", "--cache-dir="+t.TempDir())
	harness.Refused(t, "top without metrics", err, "Metrics API not available")

	env.Down.Apply(podMetricsCRD)
	down.AwaitServed("pods.metrics.k8s.io")
	down.Apply(podWithSpec("stranger", oneContainer))
	for _, name := range []string{"web", "stranger"} {
		down.Apply(`{apiVersion: metrics.k8s.io/v1beta1, kind: PodMetrics, metadata: {name: ` + name + `}, timestamp: "2020-01-01T00:00:00Z", window: 15s,
  containers: [{name: app, usage: {cpu: 7m, memory: 9Mi}}]}`)
	}
	admin := env.Connect(gateway.Through(env.Up.Access))
	top := func(side *harness.Side, args ...string) string {
		return strings.Join(strings.Fields(side.Kubectl(append([]string{"top", "pods", "--no-headers"}, args...)...)), " ")
	}
	harness.Equal(t, "the namespace's", top(team), "web 7m 9Mi")
	harness.Equal(t, "the Pod's", top(team, "web"), "web 7m 9Mi")
	harness.Equal(t, "the workspace's", top(admin, "-A"), "shop web 7m 9Mi")
	_, err = team.TryKubectl("top", "pods", "-A")
	harness.Refused(t, "top of all namespaces", err, "kcp does not allow you to list pods.metrics.k8s.io")
}

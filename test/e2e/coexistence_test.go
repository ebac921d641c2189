package e2e

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestOthersInTheCluster(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,pods,horizontalpodautoscalers")
	runScenarios(t, env, map[string]func(scenario){
		"an autoscaler keeps its count":    autoscalerKeepsItsCount,
		"a fight over a field is reported": fightIsReported,
		"a webhook refuses and relents":    webhookRefusesAndRelents,
		"Pod Security refuses and relents": podSecurityRefusesAndRelents,
	})
}

func autoscalerKeepsItsCount(s scenario) {
	s.up.Apply(deployment("web", "web:1"))
	s.up.Apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	down := s.down()
	down.Await("deployment/web", harness.Field(".spec.replicas", "1"))
	down.Await("hpa/web")

	down.Patch("deployment/web", `{spec: {replicas: 5}}`, "scale")
	s.up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	s.settle("later")
	down.Expect("deployment/web", harness.Field(".spec.replicas", "5"))
	s.up.Await("deployment/web", harness.Field(".spec.replicas", "5"))

	s.up.Kubectl("scale", "deployment/web", "--replicas=0")
	down.Await("deployment/web", harness.Field(".spec.replicas", "0"))
}

func fightIsReported(s scenario) {
	s.up.Apply(deployment("web", "web:1"))
	down := s.down()
	down.Await("deployment/web")
	harness.Eventually(s.T, "the agent gives way", func() error {
		down.Kubectl("set", "image", "deployment/web", "app=pinned:1", "--field-manager=image-pinner")
		if s.up.Kubectl("get", "events", "--field-selector=reason=FieldContested", "-o", "name") == "" {
			return errors.New("it has reported no contest")
		}
		return nil
	})
	harness.Includes(s.T, "the Event", s.up.AwaitWarning("deployment/web", "FieldContested").Field(".message"), "image-pinner")
	down.Await("deployment/web", harness.Field(firstImage, "web:1"))
}

func webhookRefusesAndRelents(s scenario) {
	s.settle("before")
	var allowed atomic.Bool
	s.admitDeployments(func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: allowed.Load(), Result: &metav1.Status{Message: "closed for stocktaking"}}
	})
	s.up.Apply(deployment("web", "web:1"))
	s.up.AwaitWarning("deployment/web", "closed for stocktaking")
	s.down().ExpectAbsent("deployment/web")

	allowed.Store(true)
	s.down().Await("deployment/web")
}

func podSecurityRefusesAndRelents(s scenario) {
	env := s.env.WithNewWorkspace()
	strict := env.StartAgent("--resources=pods", "--pod-security-level=restricted")
	up := env.Place("shop")
	up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: a}]}}`)
	up.AwaitWarning("pod/web", "violates PodSecurity")

	strict.Stop()
	env.StartAgent("--resources=pods", "--pod-security-level=baseline")
	env.Mapped("shop").Await("pod/web")
}

func TestAdditionsOfTheClusterStay(t *testing.T) {
	env := harness.New(t)
	cluster := env.Record(env.Down)
	agent := env.StartAgent("--resources=deployments", "--to-kubeconfig="+cluster.Kubeconfig)
	s := scenario{T: t, env: env, up: env.Place("shop")}
	s.settle("before")
	s.admitDeployments(injectSidecar)

	down := s.down()
	for _, image := range []string{"web:1", "web:2"} {
		s.up.Apply(deployment("web", image))
		down.Await("deployment/web", harness.Field(firstImage, image))
		if image == "web:1" {
			down.Kubectl("set", "env", "deployment/web", "--containers=app", "REGION=east")
		}
	}
	s.settle("settled")

	cluster.Reset()
	s.settle("while-running")
	agent.Restart()
	s.settle("after-restart")
	for _, write := range cluster.Writes() {
		if strings.HasSuffix(write.URL.Path, "/deployments/web") {
			t.Errorf("needless write: %s", write)
		}
	}
	down.Expect("deployment/web",
		harness.Field(podTemplate+".containers[*].image", "web:2 mesh:1"),
		harness.Field(podTemplate+".priorityClassName", "meshed"),
		harness.Field(podTemplate+`.containers[0].env[?(@.name=="REGION")].value`, "east"),
		harness.Field(".metadata.labels.mesh", "joined"))
}

func injectSidecar(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
	if strings.Contains(string(request.Object.Raw), "mesh:1") {
		return admissionv1.AdmissionResponse{Allowed: true}
	}
	return admissionv1.AdmissionResponse{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[
  {"op": "add", "path": "/metadata/labels/mesh", "value": "joined"},
  {"op": "add", "path": "/spec/template/spec/priorityClassName", "value": "meshed"},
  {"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "mesh", "image": "mesh:1"}}]`)}
}

// admitDeployments puts a mutating webhook before the Deployments of the scenario's namespace in the cluster.
func (s scenario) admitDeployments(admit func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		called.Store(true)
		review.Response = new(admit(review.Request))
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
	}))
	s.Cleanup(server.Close)

	down := s.down()
	ca, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.must(err)
	down.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s},
  webhooks: [{name: admit.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %[2]q, caBundle: %[3]s},
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]}]}`, down.Namespace, server.URL, ca))
	s.Cleanup(func() { down.Kubectl("delete", "mutatingwebhookconfiguration", down.Namespace) })

	harness.Eventually(s.T, "the webhook is in force", func() error {
		_, err := down.TryKubectl("create", "deployment", "probe", "--image=a", "--dry-run=server")
		if !called.Load() {
			return errors.Join(errors.New("it was not called"), err)
		}
		return nil
	})
}

func TestChildrenAreNotTakenForCopies(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments,replicasets,cronjobs,jobs", "--orphan-grace=1s")
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1") + "\n---\n" + deployment("orphan", "web:1"))
	up.Kubectl("create", "cronjob", "report", "--image=a", "--schedule=@yearly")
	down := env.Mapped("shop")
	down.Await("deployment/orphan")

	children := map[string]harness.Object{
		"replicaset/web-1": makeHeir(down, down.Await("deployment/web"), "ReplicaSet", serverTemplate),
		"job/report-1":     makeHeir(down, down.Await("cronjob/report"), "Job", batchTemplate),
	}

	// The going of a true orphan shows that the agent has swept.
	agent.Stop()
	up.Patch("deployment/orphan", `{metadata: {finalizers: null}}`)
	up.Delete("deployment/orphan")
	agent.Start()
	down.AwaitGone("deployment/orphan")
	roundTrip(env, "shop", "later")

	for ref, child := range children {
		down.Expect(ref, stillIs(child), harness.Field(".metadata.resourceVersion", child.GetResourceVersion()))
		harness.Equal(t, "the log about "+ref, strings.Join(agent.LogLines(child.GetName()), ""), "")
	}
	env.Up.Expect("synctarget/"+env.Target, harness.Field(".status.failures", ""))
}

// makeHeir makes a child with all of its parent's labels and annotations, as a controller might.
func makeHeir(down *harness.Side, parent harness.Object, kind, spec string) harness.Object {
	down.Apply(fmt.Sprintf(`{apiVersion: %[1]s, kind: %[2]s, spec: {%[3]s}, metadata: {name: %[4]s-1, labels: %[5]s, annotations: %[6]s,
  ownerReferences: [{apiVersion: %[1]s, kind: %[7]s, name: %[4]s, uid: %[8]q, controller: true}]}}`,
		parent.GetAPIVersion(), kind, spec, parent.GetName(), parent.Field(".metadata.labels"), parent.Field(".metadata.annotations"),
		parent.GetKind(), parent.GetUID()))
	return down.Get(strings.ToLower(kind) + "/" + parent.GetName() + "-1")
}

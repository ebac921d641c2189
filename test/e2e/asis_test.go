package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestManifestsWorkAsTheyAre(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,jobs,pods")
	runScenarios(t, env, map[string]func(scenario){
		"an exported Job gets a new selector":      exportedJobGetsANewSelector,
		"a manual selector is kept":                manualSelectorIsKept,
		"owners and finalizers stay upstream":      ownersStayUpstream,
		"a field that cannot change is reported":   fixedFieldIsReported,
		"the longest names do not collide":         longestNamesDoNotCollide,
		"what Kubernetes tolerates is accepted":    toleratedIsAccepted,
		"a client-side apply loses no container":   clientSideApplyLosesNoContainer,
		"a typed client finds the defaults":        typedClientFindsDefaults,
		"a Pod takes edits after its account does": podTakesEditsAfterItsAccount,
	})
}

func exportedJobGetsANewSelector(s scenario) {
	source := s.env.Down.In(s.up.Namespace)
	s.env.Down.Kubectl("create", "namespace", source.Namespace)
	defer s.env.Down.Delete("namespace/" + source.Namespace)
	source.Kubectl("create", "job", "report", "--image=report:1")
	s.up.Kubectl("create", "-f", s.env.File("job.yaml", source.Kubectl("get", "job/report", "-o", "yaml")))

	uid := string(s.down().Await("job/report").GetUID())
	s.down().Expect("job/report",
		harness.Field(".spec.selector.matchLabels.*", uid),
		harness.Field(".spec.template.metadata.labels.controller-uid", uid),
		harness.Field(`.spec.template.metadata.labels.batch\.kubernetes\.io/controller-uid`, uid))

	s.up.Kubectl("label", "job/report", "tier=gold")
	s.down().Await("job/report", harness.Field(".metadata.labels.tier", "gold"), harness.Field(".metadata.uid", uid))
}

func manualSelectorIsKept(s scenario) {
	s.up.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {
  manualSelector: true, selector: {matchLabels: {controller-uid: mine}},
  template: {metadata: {labels: {controller-uid: mine}}, spec: {restartPolicy: Never, containers: [{name: app, image: a}]}}}}`)
	s.down().Await("job/report",
		harness.Field(".spec.manualSelector", "true"),
		harness.Field(".spec.selector.matchLabels", `{"controller-uid":"mine"}`),
		harness.Field(".spec.template.metadata.labels", `{"controller-uid":"mine"}`))
}

func ownersStayUpstream(s scenario) {
	const lastApplied = `.metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration`
	s.up.Apply(configMapOf("owner", "x"))
	metadata := fmt.Sprintf(`metadata: {finalizers: [example.com/hold], ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %q}], `,
		s.up.Get("configmap/owner").GetUID())
	s.up.Kubectl("apply", "-f", s.env.File("web.yaml", "---\n"+strings.Replace(deployment("web", "web:1"), "metadata: {", metadata, 1)))
	s.up.Expect("deployment/web", harness.Contains(lastApplied, "web:1"))

	down := s.down()
	down.Await("deployment/web")
	down.Expect("deployment/web",
		harness.Field(".metadata.ownerReferences", ""), harness.Field(".metadata.finalizers", ""), harness.Field(lastApplied, ""))

	s.up.Delete("configmap/owner")
	s.up.Await("deployment/web", beingDeleted)
	s.up.Kubectl("patch", "deployment/web", "--type=json", `--patch=[{"op": "test", "path": "/metadata/finalizers/0", "value": "example.com/hold"},
  {"op": "remove", "path": "/metadata/finalizers/0"}]`)
	down.AwaitGone("deployment/web")
	s.up.AwaitGone("deployment/web")
}

func fixedFieldIsReported(s scenario) {
	s.up.Apply(deployment("web", "web:1") + "\n---\n" + jobAround("report", `containers: [{name: app, image: "report:1"}]`))
	down := s.down()
	web, report := down.Await("deployment/web"), down.Await("job/report")

	s.up.Patch("deployment/web", `{spec: {selector: {matchLabels: {app: other}}, template: {metadata: {labels: {app: other}}}}}`)
	s.up.Apply(jobAround("report", `containers: [{name: app, image: "report:2"}]`))
	for ref, path := range map[string]string{"deployment/web": "spec.selector", "job/report": "spec.template"} {
		harness.Includes(s.T, "the Event", s.up.AwaitWarning(ref, "RefusedByCluster").Field(".message"), path, "field is immutable")
	}
	down.Expect("deployment/web", stillIs(web), harness.Field(".spec.selector.matchLabels.app", "web"))
	down.Expect("job/report", stillIs(report), harness.Field(firstImage, "report:1"))

	s.up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", stillIs(web), harness.Field(firstImage, "web:2"))
}

func longestNamesDoNotCollide(s scenario) {
	endings := []string{"a", "b"}
	for _, namespaceEnding := range endings {
		up := s.env.Place(strings.Repeat("n", 62) + namespaceEnding)
		for _, ending := range endings {
			name := strings.Repeat("o", 252) + ending
			up.Apply(accountNamed(name) + "\n---\n" + configMapOf(name, namespaceEnding+ending))
			up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s}, spec: {serviceAccountName: %[1]s,
  containers: [{name: app, image: a, envFrom: [{configMapRef: {name: %[1]s}}]}]}}`, name))

			down := s.env.Mapped(up.Namespace)
			down.Await("configmap/"+name, harness.Field(".data.value", namespaceEnding+ending))
			token := down.Credentials("pod/"+name, ".spec").SecretData("token")
			harness.Equal(s.T, "the token's subject", harness.ClaimsOf(s.T, token).Subject, "system:serviceaccount:"+up.Namespace+":"+name)
		}
	}

	// An Event's name is made from its object's, and has the same limit.
	name := strings.Repeat("o", 253)
	s.up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: Bad_Name, image: a}]}}`, name))
	s.up.AwaitWarning("pod/"+name, "Bad_Name")
}

func toleratedIsAccepted(s scenario) {
	const container = podTemplate + ".containers[0]"
	for _, image := range []string{"web:1", "web:2"} {
		s.up.Apply(deploymentWith("web", fmt.Sprintf(`{containers: [{name: app, image: %q, resources: {limits: {cpu: 0.5, memory: 1000000}},
  env: [{name: A, value: first}, {name: B, value: $(A)}, {name: A, value: last}]}]}`, image)))
		s.down().Await("deployment/web",
			harness.Field(firstImage, image),
			harness.Field(container+".resources.limits.cpu", "500m"),
			// Server-side apply takes a name once, so the copy has the values that the container would see.
			harness.Field(container+`.env[?(@.name=="A")].value`, "last"),
			harness.Field(container+`.env[?(@.name=="B")].value`, "first"))
	}
}

func clientSideApplyLosesNoContainer(s scenario) {
	const images = podTemplate + ".containers[*].image"
	file := func(image string) string {
		return s.env.File("web.yaml", "---\n"+deploymentWith("web",
			fmt.Sprintf(`{containers: [{name: app, image: %q}, {name: proxy, image: "proxy:1"}]}`, image)))
	}
	s.up.Kubectl("apply", "-f", file("web:1"))
	s.down().Await("deployment/web", harness.Field(images, "web:1 proxy:1"))

	_, err := s.up.TryKubectl("apply", "-f", file("web:2"))
	harness.Refused(s.T, "a patch of a list without the gateway", err, "unable to find api field")
	s.up.Expect("deployment/web", harness.Field(images, "web:1 proxy:1"))
	s.up.Kubectl("apply", "--server-side", "-f", file("web:2"))
	s.up.Expect("deployment/web", harness.Field(images, "web:2 proxy:1"))
	s.down().Await("deployment/web", harness.Field(images, "web:2 proxy:1"))
}

func typedClientFindsDefaults(s scenario) {
	s.up.Apply(deployment("web", "web:1"))
	s.down().Await("deployment/web")
	defaults := func(side *harness.Side) string {
		client, err := appsclient.NewForConfig(side.Config())
		s.must(err)
		web, err := client.Deployments(side.Namespace).Get(s.Context(), "web", metav1.GetOptions{})
		s.must(err)
		if web.Spec.Replicas == nil {
			s.Fatalf("%s gave no replicas", side.URL)
		}
		return fmt.Sprint(*web.Spec.Replicas, web.Spec.Strategy.String())
	}
	harness.Equal(s.T, "upstream's replicas and strategy", defaults(s.up), defaults(s.down()))
}

func podTakesEditsAfterItsAccount(s scenario) {
	s.up.Apply(accountNamed("clerk"))
	s.up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {serviceAccountName: clerk, containers: [{name: app, image: "web:1"}]}}`)
	down := s.down()
	created := down.Await("pod/web")
	down.SetStatus("pod/web", `{phase: Running}`)
	s.up.Await("pod/web", harness.Field(".status.phase", "Running"))

	s.up.Patch("serviceaccount/clerk", `{automountServiceAccountToken: false, imagePullSecrets: [{name: registry}]}`)
	s.up.Apply(deploymentWith("later", `{serviceAccountName: clerk, containers: [{name: app, image: a}]}`))
	down.Await("deployment/later", harness.Field(podTemplate+".imagePullSecrets[*].name", "registry"))

	s.up.Kubectl("annotate", "pod/web", "note=hello")
	down.Await("pod/web", stillIs(created), harness.Field(".metadata.annotations.note", "hello"))
	s.up.Patch("pod/web", `{spec: {tolerations: [{key: spot, operator: Exists}], containers: [{name: app, image: "web:2"}]}}`)
	down.Await("pod/web", stillIs(created), harness.Contains(".spec.tolerations[*].key", "spot"), harness.Field(".spec.containers[0].image", "web:2"))
	down.Credentials("pod/web", ".spec")
}

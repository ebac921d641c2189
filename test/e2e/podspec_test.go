package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// variable returns the path of a variable's value in a container.
func variable(container, name string) string {
	return fmt.Sprintf("%s.env[?(@.name==%q)].value", container, name)
}

func TestPodSpecRules(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	env.Place("shop").Apply(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk}, imagePullSecrets: [{name: registry}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: tokenless}, automountServiceAccountToken: false}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}`)

	kcp, err := url.Parse(env.KCP.URL)
	if err != nil {
		t.Fatal(err)
	}
	const app, setup = podTemplate + ".containers[0]", podTemplate + ".initContainers[0]"
	const credentialMount = `.volumeMounts[?(@.mountPath=="` + harness.CredentialsDir + `")]`

	for name, test := range map[string]struct {
		podSpec string
		want    []harness.Check
	}{
		"no-cluster-account": {`{serviceAccountName: clerk, automountServiceAccountToken: true, containers: [{name: app, image: a}]}`,
			[]harness.Check{
				harness.Field(podTemplate+".automountServiceAccountToken", "false"),
				harness.Field(podTemplate+".serviceAccountName", ""),
				harness.Field(podTemplate+".serviceAccount", ""),
			}},
		"every-container": {`{initContainers: [{name: setup, image: a}], containers: [{name: app, image: a}]}`,
			[]harness.Check{
				harness.Field(app+credentialMount+".readOnly", "true"),
				harness.Field(setup+credentialMount+".readOnly", "true"),
				harness.Field(variable(app, "KUBERNETES_SERVICE_HOST"), kcp.Hostname()),
				harness.Field(variable(setup, "KUBERNETES_SERVICE_PORT"), kcp.Port()),
				harness.Field(variable(app, "KUBERNETES_PORT"), "tcp://"+kcp.Host),
				harness.Field(variable(app, "KUBECONFIG"), ""),
			}},
		"user-settings-stay": {`{volumes: [{name: own, emptyDir: {}}], containers: [{name: app, image: a,
  env: [{name: KUBERNETES_SERVICE_HOST, value: own.example}], volumeMounts: [{name: own, mountPath: ` + harness.CredentialsDir + `}]}]}`,
			[]harness.Check{
				harness.Field(app+credentialMount+".name", "own"),
				harness.Field(variable(app, "KUBERNETES_SERVICE_HOST"), "own.example"),
			}},
		"pod-declines-token": {`{automountServiceAccountToken: false, containers: [{name: app, image: a}]}`,
			[]harness.Check{harness.Field(app+".volumeMounts", "")}},
		"account-declines-token": {`{serviceAccountName: tokenless, containers: [{name: app, image: a}]}`,
			[]harness.Check{harness.Field(app+".volumeMounts", "")}},
		"pod-overrides-account": {`{serviceAccountName: tokenless, automountServiceAccountToken: true, containers: [{name: app, image: a}]}`,
			[]harness.Check{harness.Field(app+credentialMount+".readOnly", "true")}},
		"downward-api": {`{serviceAccountName: clerk, containers: [{name: app, image: a, env: [
  {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}},
  {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}]}]}`,
			[]harness.Check{harness.Field(variable(app, "NAMESPACE"), "shop"), harness.Field(variable(app, "ACCOUNT"), "clerk")}},
		"pull-secrets-of-account": {`{serviceAccountName: clerk, containers: [{name: app, image: a}]}`,
			[]harness.Check{harness.Field(podTemplate+".imagePullSecrets[*].name", "registry")}},
		"own-pull-secrets": {`{serviceAccountName: clerk, imagePullSecrets: [{name: own}], containers: [{name: app, image: a}]}`,
			[]harness.Check{harness.Field(podTemplate+".imagePullSecrets[*].name", "own")}},
	} {
		t.Run(name, func(t *testing.T) {
			env := env.For(t)
			env.Up.In("shop").Apply(deploymentWith(name, test.podSpec))
			env.Mapped("shop").Await("deployment/"+name, test.want...)
		})
	}
	env.Mapped("shop").Await("secret/registry", harness.Field(".type", "kubernetes.io/dockerconfigjson"))
}

func TestProjectedTokenComesFromUpstream(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	env.Place("shop").Apply(deploymentWith("web", `{containers: [{name: app, image: a}],
  volumes: [{name: vault, projected: {sources: [{serviceAccountToken: {path: jwt, audience: vault}}]}}]}`))

	const source = podTemplate + `.volumes[?(@.name=="vault")].projected.sources[0]`
	down := env.Mapped("shop")
	web := down.Await("deployment/web", harness.Field(source+".serviceAccountToken", ""), harness.Field(source+".secret.items[0].path", "jwt"))
	token := down.Await("secret/" + web.Field(source+".secret.name")).SecretData(web.Field(source + ".secret.items[0].key"))

	claims := harness.ClaimsOf(t, token)
	harness.Equal(t, "the subject", claims.Subject, "system:serviceaccount:shop:default")
	if !slices.Equal(claims.Audiences, []string{"vault"}) {
		t.Errorf("the audiences are %q, want only vault", claims.Audiences)
	}
}

func TestPodSpecPathOfACustomResource(t *testing.T) {
	env := harness.New(t)
	env.Down.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crews.paths.example.com}
spec:
  group: paths.example.com
  scope: Namespaced
  names: {plural: crews, kind: Crew}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)
	env.Down.AwaitServed("crews")
	env.StartAgent("--resources=crews", "--pod-spec-path=crews=spec.members[*].pod")

	up := env.Place("shop")
	up.Apply(`
apiVersion: paths.example.com/v1
kind: Crew
metadata: {name: good}
spec:
  members:
  - pod: {containers: [{name: a, image: a}], futureField: kept}
  - pod: {containers: [{name: b, image: b}]}
  lookalike: {containers: [{name: c, image: c}]}
---
{apiVersion: paths.example.com/v1, kind: Crew, metadata: {name: bad}, spec: {members: [{pod: just a string}]}}`)

	down := env.Mapped("shop")
	down.Await("crew/good",
		harness.Field(".spec.members[*].pod.containers[0].volumeMounts[0].mountPath", strings.Join([]string{harness.CredentialsDir, harness.CredentialsDir}, " ")),
		harness.Field(".spec.members[0].pod.futureField", "kept"),
		harness.Field(".spec.lookalike", `{"containers":[{"image":"c","name":"c"}]}`))
	up.AwaitWarning("crew/bad", "PodSpec")
	down.ExpectAbsent("crew/bad")
}

func TestNamedObjectsFollow(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,persistentvolumeclaims")

	// The namespace has no label, so each of these can only arrive because the Deployment names it.
	env.Up.Kubectl("create", "namespace", "shop")
	up := env.Up.In("shop")
	up.Apply(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red}}
---
{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {value: swordfish}}
---
{apiVersion: v1, kind: Secret, metadata: {name: unnamed}, stringData: {value: private}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
` + deploymentWith("web", `{
  containers: [{name: app, image: a, envFrom: [{secretRef: {name: password}}]}],
  volumes: [{name: settings, configMap: {name: settings}}, {name: data, persistentVolumeClaim: {claimName: data}}]}`))
	up.Patch("deployment/web", `{metadata: {labels: {kcp-syncer.dev/target: east}}}`)

	down := env.Mapped("shop")
	down.Await("configmap/settings", harness.Field(".data.colour", "red"))
	down.Await("pvc/data")
	harness.Equal(t, "the password", down.Await("secret/password").SecretData("value"), "swordfish")

	env.Place("shop")
	up.Patch("configmap/settings", `{data: {colour: blue}}`)
	down.Await("configmap/settings", harness.Field(".data.colour", "blue"))

	up.Apply(deployment("web", "web:2"))
	down.AwaitGone("configmap/settings")
	down.AwaitGone("secret/password")
	down.ExpectAbsent("secret/unnamed")
}

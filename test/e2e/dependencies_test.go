package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestDependencies(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,jobs,ingresses,persistentvolumeclaims", "--orphan-grace=1s", "--pod-security-level=privileged")
	runScenarios(t, env, map[string]func(scenario){
		"every reference of a PodSpec counts":     everyReferenceCounts,
		"an Ingress brings its certificate":       ingressBringsItsCertificate,
		"an annotation brings its Secret":         annotationBringsItsSecret,
		"a labelled one needs no workload":        labelledNeedsNoWorkload,
		"an immutable one is replaced":            immutableIsReplaced,
		"one may come after its Job":              dependencyComesAfterItsJob,
		"a copy stays for its last user":          copyStaysForItsLastUser,
		"a deleted one goes although it is named": deletedGoesAlthoughNamed,
		"an old Pod keeps what it mounts":         oldPodKeepsWhatItMounts,
		"a token Secret holds upstream data":      tokenSecretHoldsUpstreamData,
	})
}

func deploymentReading(name, configMap string) string {
	return deploymentWith(name, fmt.Sprintf(`{containers: [{name: app, image: a, envFrom: [{configMapRef: {name: %s}}]}]}`, configMap))
}

// awaitSecret waits until the copy of a Secret made by secretOf has its original's value.
func (s scenario) awaitSecret(name string) harness.Object {
	s.Helper()
	return s.down().Await("secret/"+name, harness.Field(".data", s.up.Get("secret/"+name).Field(".data")))
}

// awaitCollection has the agent drop a ConfigMap that nothing needs any more. It has by then judged all that lost
// a user earlier.
func (s scenario) awaitCollection(name string) {
	s.up.Apply(configMapOf(name, "x") + "\n---\n" + deploymentReading(name, name))
	s.down().Await("configmap/" + name)
	s.up.Delete("deployment/" + name)
	s.down().AwaitGone("configmap/" + name)
}

func everyReferenceCounts(s scenario) {
	configMaps := strings.Fields("env env-from init volume projected")
	secrets := strings.Fields("env env-from init volume projected pull csi azure cephfs cinder flex iscsi rbd scaleio storageos")
	// With an empty label on the namespace, the claim too can only arrive by being named.
	s.env.Up.Kubectl("label", "namespace", s.up.Namespace, "--overwrite", "kcp-syncer.dev/target=")
	s.up.Apply(claimNamed("data"))
	for _, name := range configMaps {
		s.up.Apply(configMapOf(name, name))
	}
	for _, name := range secrets {
		s.up.Apply(secretOf(name, name))
	}
	s.up.Apply(deploymentWith("web", `{
  imagePullSecrets: [{name: pull}],
  initContainers: [{name: init, image: a, envFrom: [{configMapRef: {name: init}}, {secretRef: {name: init}}]}],
  containers: [{name: app, image: a,
    envFrom: [{configMapRef: {name: env-from}}, {secretRef: {name: env-from}}, {secretRef: {name: missing, optional: true}}],
    env: [{name: A, valueFrom: {configMapKeyRef: {name: env, key: value}}}, {name: B, valueFrom: {secretKeyRef: {name: env, key: value}}}]}],
  volumes: [
    {name: a, configMap: {name: volume}},
    {name: b, secret: {secretName: volume}},
    {name: c, projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}]}},
    {name: d, persistentVolumeClaim: {claimName: data}},
    {name: e, csi: {driver: disk.example, nodePublishSecretRef: {name: csi}}},
    {name: f, azureFile: {shareName: x, secretName: azure}},
    {name: g, cephfs: {monitors: [x], secretRef: {name: cephfs}}},
    {name: h, cinder: {volumeID: x, secretRef: {name: cinder}}},
    {name: i, flexVolume: {driver: x, secretRef: {name: flex}}},
    {name: j, iscsi: {targetPortal: x, iqn: "iqn.2001-04.com.example:x", lun: 0, secretRef: {name: iscsi}}},
    {name: k, rbd: {monitors: [x], image: x, secretRef: {name: rbd}}},
    {name: l, scaleIO: {gateway: x, system: x, volumeName: x, secretRef: {name: scaleio}}},
    {name: m, storageos: {volumeName: x, secretRef: {name: storageos}}}]}`))
	s.up.Kubectl("label", "deployment/web", "kcp-syncer.dev/target="+s.env.Target)

	down := s.down()
	down.Await("deployment/web")
	down.Await("pvc/data")
	for _, name := range configMaps {
		down.Await("configmap/"+name, harness.Field(".data.value", name))
	}
	for _, name := range secrets {
		s.awaitSecret(name)
	}
}

func annotationBringsItsSecret(s scenario) {
	const key = "nginx.ingress.kubernetes.io/auth-secret"
	s.up.Apply(secretOf("users", "one"))
	s.up.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, annotations: {%s: %s/users}},
  spec: {rules: [{host: annotated.example}]}}`, key, s.up.Namespace))
	down := s.down()
	harness.Equal(s.T, "the reference", down.Await("ingress/web").GetAnnotations()[key], down.Namespace+"/users")
	down.Expect("secret/users")
	s.up.Delete("ingress/web")
	down.AwaitGone("secret/users")
}

func ingressBringsItsCertificate(s scenario) {
	const (
		certificate = `{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, stringData: {tls.crt: %s, tls.key: key}}`
		ingress     = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web},
  spec: {rules: [{host: certified.example}], tls: [{hosts: [certified.example], %s}]}}`
	)
	s.up.Apply(fmt.Sprintf(ingress, "secretName: tls"))
	for _, content := range []string{"first", "renewed"} {
		s.up.Apply(fmt.Sprintf(certificate, content))
		harness.Equal(s.T, "the type", s.awaitSecret("tls").Field(".type"), "kubernetes.io/tls")
	}
	s.up.Apply(fmt.Sprintf(ingress, ""))
	s.down().AwaitGone("secret/tls")
}

func labelledNeedsNoWorkload(s scenario) {
	s.up.Apply(configMapOf("own", "one") + "\n---\n" + secretOf("own", "one"))
	s.up.Kubectl("label", "configmap/own", "secret/own", "kcp-syncer.dev/target="+s.env.Target)
	down := s.down()
	configMap, secret := down.Await("configmap/own"), s.awaitSecret("own")

	s.up.Apply(deploymentReading("web", "own"))
	down.Await("deployment/web")
	s.up.Delete("deployment/web")
	s.up.AwaitGone("deployment/web")
	s.awaitCollection("later")
	s.up.Apply(configMapOf("own", "two") + "\n---\n" + secretOf("own", "two"))
	down.Await("configmap/own", harness.Field(".data.value", "two"), stillIs(configMap))
	s.must(stillIs(secret)(s.awaitSecret("own")))

	s.up.Kubectl("label", "configmap/own", "kcp-syncer.dev/target-")
	s.up.Delete("secret/own")
	down.AwaitGone("configmap/own")
	down.AwaitGone("secret/own")
	s.up.AwaitGone("secret/own")
	s.up.Await("configmap/own", harness.Field(".metadata.finalizers", ""))
}

func immutableIsReplaced(s scenario) {
	s.up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{configMapRef: {name: fixed}}, {secretRef: {name: fixed}}]}]}`))
	for _, value := range []string{"one", "two"} {
		s.up.Kubectl("delete", "configmap/fixed", "secret/fixed", "--ignore-not-found")
		for _, manifest := range []string{configMapOf("fixed", value), secretOf("fixed", value)} {
			s.up.Apply(strings.Replace(manifest, "metadata:", "immutable: true, metadata:", 1))
		}
		s.down().Await("configmap/fixed", harness.Field(".data.value", value), harness.Field(".immutable", "true"))
		harness.Equal(s.T, "immutable", s.awaitSecret("fixed").Field(".immutable"), "true")
	}
	s.up.Kubectl("label", "configmap/fixed", "tier=gold")
	s.down().Await("configmap/fixed", harness.Field(".metadata.labels.tier", "gold"))
}

func dependencyComesAfterItsJob(s scenario) {
	s.up.Apply(jobAround("report", `containers: [{name: app, image: a}], volumes: [{name: late, configMap: {name: late}}]`))
	s.settle("meanwhile")
	s.up.Apply(configMapOf("late", "one"))
	job := s.down().Await("job/report")
	s.down().Await("configmap/late", harness.Field(".data.value", "one"))

	s.up.Apply(configMapOf("late", "two"))
	s.down().Await("configmap/late", harness.Field(".data.value", "two"))
	s.down().Expect("job/report", stillIs(job))
}

func copyStaysForItsLastUser(s scenario) {
	s.up.Apply(configMapOf("shared", "x") + "\n---\n" + deploymentReading("one", "shared") + "\n---\n" + deploymentReading("two", "shared"))
	down := s.down()
	down.Await("deployment/one")
	down.Await("deployment/two")
	shared := down.Await("configmap/shared")

	s.up.Delete("deployment/one")
	s.up.AwaitGone("deployment/one")
	s.awaitCollection("later")
	down.Expect("configmap/shared", stillIs(shared))

	s.up.Delete("deployment/two")
	down.AwaitGone("configmap/shared")
	s.up.Expect("configmap/shared", harness.Field(".metadata.finalizers", ""))
}

func deletedGoesAlthoughNamed(s scenario) {
	s.up.Apply(configMapOf("settings", "x") + "\n---\n" + deploymentReading("web", "settings"))
	down := s.down()
	web := down.Await("deployment/web")
	down.Await("configmap/settings")

	s.up.Delete("configmap/settings")
	s.up.ExpectAbsent("configmap/settings")
	down.AwaitGone("configmap/settings")
	down.Expect("deployment/web", stillIs(web))
}

func oldPodKeepsWhatItMounts(s scenario) {
	rollTo := func(version string) {
		s.up.Apply(accountNamed(version) + "\n---\n" + configMapOf(version, "one") + "\n---\n" + deploymentWith("web", fmt.Sprintf(
			`{serviceAccountName: %[1]s, containers: [{name: app, image: %[1]s}], volumes: [{name: config, configMap: {name: %[1]s}}]}`, version)))
		s.down().Await("deployment/web", harness.Field(firstImage, version))
	}
	rollTo("old")
	down := s.down()
	down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web-old}, spec: ` + down.Get("deployment/web").Field(podTemplate) + `}`)
	config, token := down.Await("configmap/old"), down.Credentials("pod/web-old", ".spec")
	tokenRef := "secret/" + token.GetName()

	rollTo("new")
	s.awaitCollection("later")
	down.Expect("configmap/old", stillIs(config))
	down.Expect(tokenRef, stillIs(token))

	s.up.Apply(configMapOf("old", "two"))
	down.Await("configmap/old", harness.Field(".data.value", "two"))

	// A new ServiceAccount makes the token due at once, where its age would take minutes.
	s.up.Delete("serviceaccount/old")
	s.up.Apply(accountNamed("old"))
	renewed := down.Await(tokenRef, func(secret harness.Object) error {
		if secret.SecretData("token") == token.SecretData("token") {
			return fmt.Errorf("%s has the first token", tokenRef)
		}
		return nil
	})
	harness.Equal(s.T, "the token's subject", harness.ClaimsOf(s.T, renewed.SecretData("token")).Subject,
		"system:serviceaccount:"+s.up.Namespace+":old")

	down.Delete("pod/web-old")
	down.AwaitGone("configmap/old")
	down.AwaitGone(tokenRef)
	down.Expect("configmap/new")
}

func tokenSecretHoldsUpstreamData(s scenario) {
	// Both sides have a ServiceAccount of this name, for which each could issue a token.
	s.up.Await("serviceaccount/default")
	s.up.Apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, stringData: {token: from-upstream},
  metadata: {name: legacy, annotations: {kubernetes.io/service-account.name: default}}}`)
	s.up.Apply(deploymentWith("web", `{containers: [{name: app, image: a}], volumes: [{name: token, secret: {secretName: legacy}}]}`))
	s.down().Await("secret/legacy",
		func(copied harness.Object) error {
			return harness.Field(".data", s.up.Get("secret/legacy").Field(".data"))(copied)
		},
		harness.Field(".type", "Opaque"),
		harness.Field(`.metadata.annotations.kubernetes\.io/service-account\.name`, ""))
}

func TestDeletedSecretGoesAtOnceAndAnAbsentOneStays(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments")
	up := env.Place("shop")
	up.Apply(secretOf("deleted", "x") + "\n---\n" + secretOf("absent", "x"))
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: deleted}}, {secretRef: {name: absent}}]}]}`))
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web", "secret/absent")

	up.Delete("secret/deleted")
	down.AwaitGone("secret/deleted")

	agent.Stop()
	up.Delete("secret/absent")
	agent.Start()
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "InGrace"))
	roundTrip(env, "shop", "later")
	expectUntouched()
}

func TestLargeDependencyIsKeptInSyncWithoutBeingCached(t *testing.T) {
	env := harness.New(t)
	cluster := env.Record(env.Down)
	agent := env.StartAgent("--resources=deployments", "--to-kubeconfig="+cluster.Kubeconfig)
	up, text := env.Place("shop"), strings.Repeat("x", 100<<10)
	var sources []string
	for i := range 5 {
		up.Apply(configMapOf(fmt.Sprint("large-", i), text))
		sources = append(sources, fmt.Sprintf("{configMapRef: {name: large-%d}}", i))
	}
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [`+strings.Join(sources, ", ")+`]}]}`))
	down := env.Mapped("shop")
	down.Await("deployment/web")
	down.Expect("configmap/large-4", harness.Field(".data.value", text))

	up.Apply(configMapOf("large-0", text+"edited"))
	down.Await("configmap/large-0", harness.Field(".data.value", text+"edited"))
	down.Patch("configmap/large-1", `data: {value: drifted}`)
	down.Await("configmap/large-1", harness.Field(".data.value", text))
	env.AwaitIdle()
	cluster.Reset()
	agent.Restart()
	env.AwaitIdle()
	harness.Equal(t, "the writes after a restart", fmt.Sprint(cluster.Writes()), "[]")
}

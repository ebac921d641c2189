package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func withOverrides(overrides string) string {
	return `{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: eu}, spec: {mode: Each, overrides: [` + overrides + `]}}`
}

func inContainer(fields string) string {
	return `{target: {kind: Deployment}, patch: {spec: {template: {spec: {containers: [{name: app, ` + fields + `}]}}}}}`
}

func TestOverridesDifferByCluster(t *testing.T) {
	const web, zone = "deployment/web", `.spec.template.spec.containers[0].env[?(@.name=="ZONE")].value`
	f := newFleet(t)
	gateway := f.StartWebhookGateway()
	for _, env := range []*harness.Env{f.Env, f.WithTarget("west")} {
		f.join(env, gateway.AgentFlags("--resources=deployments")...)
	}
	f.Up.Kubectl("label", eastTarget, "zone=007")
	f.Up.AwaitServed("placements.kcp-syncer.dev")

	t.Log("an override that is wrong in itself is refused")
	for override, cause := range map[string]string{
		`{target: {kind: Deployment}, patch: {metadata: {name: other}}}`:                 "cannot change a name",
		`{target: {kind: Service}, patch: {spec: {selector: {app: other}}}}`:             "cannot change a selector",
		`{target: {kind: Deployment}, patch: {spec: {replicas: "${cluster.labels.n}"}}}`: "spec.replicas",
		`{target: {kind: Secret}, patch: {stringData: {value: x}}}`:                      "cannot change a Secret",
		inContainer(`imagePolicy: Always`):                                               "unknown field",
		inContainer(`image: "web:${cluster.region}"`):                                    "there is no variable ${cluster.region}",
	} {
		f.Up.AwaitRefusal(cause, "create", "--dry-run=server", "-f", f.File("bad.yaml", withOverrides(override)))
	}

	good := inContainer(`env: [{name: ZONE, value: "${cluster.labels.zone}"}]`) + `,
		{target: {kind: ConfigMap, name: settings}, patch: {data: {value: "${cluster.name} ${HOME}"}}},
		{clusters: {matchLabels: {name: west}}, target: {kind: Deployment, name: web}, patch: {spec: {replicas: 3}}}`
	f.Up.Apply(withOverrides(good))
	f.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	up, east, west := f.Up.In("shop"), f.in("east", "shop"), f.in("west", "shop")
	app := settings("base") + "\n---\n" + configured("web", "web:1")
	up.Apply(app)
	up.Kubectl("label", web, "kcp-syncer.dev/placement=eu")
	running := east.Await(web, harness.Field(zone, "007"), harness.Field(replicasOf, "1"))
	east.Expect("configmap/settings", harness.Field(".data.value", "east ${HOME}"))

	t.Log("one that fails in a cluster says so, and a new label mends it")
	up.AwaitWarning(web, "overrides[0] of the Placement eu: it needs a label: the cluster west lacks zone")
	f.Up.Kubectl("label", "synctargets/west", "zone=true")
	west.Await(web, harness.Field(zone, "true"), harness.Field(replicasOf, "3"))
	showReady(east, web, 1, "")
	showReady(west, web, 3, "")
	up.Kubectl("rollout", "status", web, "--timeout=2m")
	up.Await(web, harness.Field(".status.readyReplicas", "4"), harness.Field(".status.replicas", "1"), harness.Field(zone, ""))

	t.Log("render shows the same")
	rendered := f.SyncerWithInput(app+"\n---\n"+withOverrides(good), "render", "-f", "-", "--sync-target-name=west", "--labels=name=west,zone=true").Stdout
	harness.Includes(t, "syncer render", rendered, "replicas: 3", `value: "true"`, "value: west ${HOME}")

	t.Log("none gets round a refusal, and admission sees that")
	f.Up.Apply(withOverrides(good + `, {target: {kind: Deployment}, patch: {spec: {template: {spec: {volumes: [{name: v, nfs: {server: nfs.example, path: /}}]}}}}}`))
	up.AwaitWarning(web, "the volume v is of type nfs")
	up.AwaitRefusal("the volume v is of type nfs", "patch", web, "--type=merge", "-p", `{"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}`, "--dry-run=server")

	t.Log("a move that has yet to start takes no override back")
	up.Kubectl("label", web, "kcp-syncer.dev/placement-", "kcp-syncer.dev/target=wset")
	up.AwaitWarning(web, "it stays as it is until it has left west")
	west.Expect(web, harness.Field(zone, "true"), harness.Field(replicasOf, "3"))
	up.Kubectl("label", web, "kcp-syncer.dev/placement=eu", "kcp-syncer.dev/target-")

	t.Log("the Placement's deletion takes no override back")
	f.Up.Delete("placements/eu")
	up.AwaitWarning(web, "it has overrides from the Placement eu, which is missing")
	east.Expect(web, stillIs(running), harness.Field(".metadata.generation", fmt.Sprint(running.GetGeneration())))
	east.Expect("configmap/settings", harness.Field(".data.value", "east ${HOME}"))
}

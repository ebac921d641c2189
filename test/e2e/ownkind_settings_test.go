package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestKindsInTheConfigFile(t *testing.T) {
	const group = "settings.example.com"
	env := harness.New(t)
	once, queued, trusted := ownKind{"Errand", group}, ownKind{"Ticket", group}, ownKind{"Pilot", group}
	for _, k := range []ownKind{once, queued, trusted} {
		k.install(env.Down, openSchema, withStatus)
	}
	env.StartAgent("--pod-spec-path=tickets=spec.second", "--config="+env.File("syncer.yaml", `
apiVersion: kcp-syncer.dev/v1alpha1
kind: SyncerConfig
resources: [configmaps]
kinds:
- {resource: errands, runOnce: true}
- {resource: tickets, podSpecPaths: [spec.pod], clusterOwnedFields: [spec.queue]}
- {resource: pilots, podSpecPaths: [spec.pod], identity: cluster}
workspaceDefaults:
  serviceAccounts: {shop/clerk: cloud-clerk}
`))
	env.Place("shop").Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk}}`)
	const asClerk = `{pod: {serviceAccountName: clerk, containers: [{name: app, image: "app:1"}]}}`

	t.Run("paths add to those of the flag", func(t *testing.T) {
		env := env.For(t)
		env.Up.In("shop").Apply(queued.object("paths", fmt.Sprintf(`{pod: %[1]s, second: %[1]s, third: %[1]s}`, ownPod)))
		env.Mapped("shop").Await(queued.ref("paths"), hasCredentials(".spec.pod"), hasCredentials(".spec.second"), isUntouchedPod(".spec.third"))
	})

	t.Run("runOnce makes no second copy", func(t *testing.T) {
		env := env.For(t)
		up, ref := env.Up.In("shop"), once.ref("one")
		up.Apply(once.object("one", `{size: 1}`))
		down := env.Mapped("shop")
		down.Await(ref)
		down.Delete(ref)
		down.AwaitGone(ref)
		up.Await(ref, harness.Contains(".status", "not run again"))

		up.Apply(once.object("one", `{size: 2}`))
		up.Apply(once.object("later", `{size: 1}`))
		down.Await(once.ref("later"))
		down.ExpectAbsent(ref)
	})

	t.Run("clusterOwnedFields only come up", func(t *testing.T) {
		env := env.For(t)
		up, ref := env.Up.In("shop"), queued.ref("owned")
		up.Apply(queued.object("owned", `{size: 1, queue: mine}`))
		down := env.Mapped("shop")
		down.Await(ref, harness.Field(".spec", `{"size":1}`))

		down.Patch(ref, `spec: {queue: theirs}`)
		up.Await(ref, harness.Field(".spec.queue", "theirs"))
		up.Patch(ref, `spec: {size: 2, queue: mine}`)
		down.Await(ref, harness.Field(".spec.size", "2"), harness.Field(".spec.queue", "theirs"))
		up.Await(ref, harness.Field(".spec.queue", "theirs"))
	})

	t.Run("a mapped ServiceAccount keeps upstream's token", func(t *testing.T) {
		env := env.For(t)
		env.Up.In("shop").Apply(queued.object("mapped", asClerk))
		env.Mapped("shop").Await(queued.ref("mapped"), hasCredentials(".spec.pod"),
			harness.Field(".spec.pod.serviceAccountName", "cloud-clerk"), harness.Field(".spec.pod.automountServiceAccountToken", "false"))
	})

	t.Run("the cluster's identity is only for a mapped ServiceAccount", func(t *testing.T) {
		env := env.For(t)
		up := env.Up.In("shop")
		up.Apply(trusted.object("mapped", asClerk))
		up.Apply(trusted.object("unmapped", `{pod: `+ownPod+`}`))
		down := env.Mapped("shop")
		down.Await(trusted.ref("mapped"), harness.Field(".spec.pod", `{"containers":[{"image":"app:1","name":"app"}],"serviceAccountName":"cloud-clerk"}`))
		up.AwaitWarning(trusted.ref("unmapped"), "map the ServiceAccount shop/default")
		down.ExpectAbsent(trusted.ref("unmapped"))
	})
}

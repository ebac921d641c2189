package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestResourcesInAnySpelling(t *testing.T) {
	env := harness.New(t)
	bolt, nut := ownKind{"Bolt", "spelling.example.com"}, ownKind{"Nut", "spelling.example.com"}
	leftTwin, rightTwin := ownKind{"Twin", "left.example.com"}, ownKind{"Twin", "right.example.com"}
	for _, k := range []ownKind{bolt, nut, leftTwin, rightTwin} {
		k.install(env.Down, openSchema)
	}
	agent := env.LaunchAgent("--resources=pdb,Bolt,bolts,nuts.v1.spelling.example.com,twin.left,twins,storageclasses")

	refusal := func(name, text string) harness.Check {
		return harness.Contains(fmt.Sprintf(`.status.resources[?(@.name==%q)].conditions[0].message`, name), text)
	}
	candidates := leftTwin.resource() + ", " + rightTwin.resource()
	synced := []string{"poddisruptionbudgets.policy", bolt.resource(), nut.resource(), leftTwin.resource()}
	checks := []harness.Check{refusal("twins", candidates), refusal("storageclasses", "cluster-scoped")}
	for _, resource := range synced {
		checks = append(checks, harness.ResourceReady(resource, "True"))
	}
	env.Up.Await("synctarget/"+env.Target, checks...)
	harness.Includes(t, "the log", agent.AwaitLog("ambiguous"), candidates)
	env.Up.ExpectAbsent(rightTwin.crdRef())

	env.Up.AwaitServed(synced...)
	for _, k := range []ownKind{bolt, nut, leftTwin} {
		env.Place("shop").Apply(k.object("one", `{size: 1}`))
		env.Mapped("shop").Await(k.ref("one"), harness.Field(".spec.size", "1"))
	}
}

func TestWhereAnAPIComesFrom(t *testing.T) {
	const group = "sources.example.com"
	env := harness.New(t)
	copied, converted := ownKind{"Copy", group}, ownKind{"Convert", group}
	defined, bound := ownKind{"Define", group}, ownKind{"Bind", group}

	copied.install(env.Down, `{type: object, properties: {spec: {type: object, properties: {size: {type: integer, maximum: 9, default: 3}}}}}`)
	twoVersions := fmt.Sprintf(`versions: [%s, %s]`, openVersion("v1", true), openVersion("v2", false))
	converted.installAs(env.Down, twoVersions+", conversion: "+startConversionWebhook(t))
	t.Cleanup(func() { // Without its webhook, it would hold up the deletion of other tests' namespaces.
		env.Down.Delete(converted.crdRef())
		env.Down.AwaitGone(converted.crdRef())
	})
	defined.installAs(env.Down, twoVersions)
	defined.install(env.Up, openSchema)
	usersCRD := env.Up.Await(defined.crdRef(), harness.Condition("Established", "True"))
	bound.install(env.Down, openSchema)
	bindOwnKind(env, bound)

	env.StartAgent("--resources=" + strings.Join([]string{copied.resource(), converted.resource(), defined.resource(), bound.resource()}, ","))
	up := env.Place("shop")
	for _, k := range []ownKind{copied, converted, defined, bound} {
		up.Apply(k.object("one", `{size: 1}`))
		env.Mapped("shop").Await(k.ref("one"), harness.Field(".spec.size", "1"))
	}

	t.Run("the cluster's CRD brings its schema", func(t *testing.T) {
		up := up.For(t)
		harness.Refused(t, "a size out of bounds", up.TryApply(copied.object("big", `{size: 10}`)), "less than or equal to 9")
		up.Apply(copied.object("plain", `{}`))
		up.Expect(copied.ref("plain"), harness.Field(".spec.size", "3"))
	})
	t.Run("a conversion webhook leaves the storage version", func(t *testing.T) {
		up.For(t).Expect(converted.crdRef(), harness.Field(".spec.versions[*].name", "v1"), harness.Field(".spec.conversion.webhook", ""))
	})
	t.Run("the workspace's own CRD is left alone", func(t *testing.T) {
		up.For(t).Expect(defined.crdRef(), harness.Field(".metadata.resourceVersion", usersCRD.GetResourceVersion()))
	})
	t.Run("a bound API gets no CRD", func(t *testing.T) {
		up.For(t).ExpectAbsent(bound.crdRef())
	})
}

// startConversionWebhook serves one for versions that differ only in name, and returns a CRD's spec.conversion.
func startConversionWebhook(t *testing.T) string {
	server := startWebhook(t, "cluster")
	return fmt.Sprintf(`{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %q}}}`,
		server.URL+"/convert", certify(t, server, "127.0.0.1"))
}

// bindOwnKind exports a kind from another workspace, and binds it.
func bindOwnKind(env *harness.Env, k ownKind) {
	provider := env.WithNewWorkspace()
	provider.Up.Apply(fmt.Sprintf(`
{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: first.%[1]s},
  spec: {group: %s, scope: Namespaced, names: {plural: %s, singular: %s, kind: %[5]s, listKind: %[5]sList},
    versions: [{name: v1, served: true, storage: true, schema: %s}]}}
---
{apiVersion: apis.kcp.io/v1alpha1, kind: APIExport, metadata: {name: kinds}, spec: {latestResourceSchemas: [first.%[1]s]}}`,
		k.resource(), k.group, k.plural(), strings.ToLower(k.kind), k.kind, openSchema))
	provider.Up.Await("apiexport/kinds", harness.Condition("IdentityValid", "True"))
	env.Up.Apply(fmt.Sprintf(`{apiVersion: apis.kcp.io/v1alpha1, kind: APIBinding, metadata: {name: kinds},
  spec: {reference: {export: {path: %q, name: kinds}}}}`, provider.Workspace.LogicalCluster))
	env.Up.Await("apibinding/kinds", harness.Field(".status.phase", "Bound"))
	env.Up.AwaitServed(k.resource())
}

func TestResourceComesChangesAndGoes(t *testing.T) {
	env := harness.New(t)
	k, target := ownKind{"Comet", "changes.example.com"}, "synctarget/"+env.Target
	schemaOf := func(fields string) string {
		return `{type: object, properties: {spec: {type: object, properties: {` + fields + `}}}}`
	}
	env.LaunchAgent("--resources=" + k.resource())
	env.Up.Await(target, harness.ResourceReady(k.resource(), "False"))

	k.install(env.Down, schemaOf(`size: {type: integer}`))
	env.Up.AwaitServed(k.resource())
	up := env.Place("shop")
	up.Apply(k.object("one", `{size: 1}`))
	down := env.Mapped("shop")
	down.Await(k.ref("one"), harness.Field(".spec.size", "1"))

	wider := schemaOf(`size: {type: integer}, tail: {type: string}`)
	k.install(env.Down, wider)
	harness.Eventually(t, "upstream takes the new field", func() error { return up.TryApply(k.object("one", `{size: 1, tail: long}`)) })
	first := down.Await(k.ref("one"), harness.Field(".spec.tail", "long"))

	env.Down.Delete(k.crdRef())
	env.Down.AwaitGone(k.crdRef())
	env.Up.Await(target, harness.ResourceReady(k.resource(), "False"))
	up.Expect(k.ref("one"), harness.Field(".metadata.deletionTimestamp", ""))

	k.install(env.Down, wider)
	env.Mapped("shop").Await(k.ref("one"), harness.Replaces(first), harness.Field(".spec.tail", "long"))
	env.Up.Await(target, harness.ResourceReady(k.resource(), "True"))
}

func TestPathsFromEverySource(t *testing.T) {
	env := harness.New(t)
	k := ownKind{"Troupe", "sources.paths.example.com"}
	k.install(env.Down, openSchema)
	k.setPaths(env.Down, `["spec.roles.*.template.spec"]`)
	env.StartAgent("--resources="+k.resource(), "--pod-spec-path=troupes={.spec.list[*].pod}")

	env.Place("shop").Apply(k.object("one", fmt.Sprintf(`{list: [{pod: %[1]s}, {}, {pod: %[1]s}], late: %[1]s, later: %[1]s,
  roles: {lead: {template: {spec: %[1]s}}, extra: {template: {spec: {future: 1, containers: [{name: app, image: a, future: [2]}]}}}}}`, ownPod)))
	down, ref := env.Mapped("shop"), k.ref("one")
	const extra = ".spec.roles.extra.template.spec"
	always := []harness.Check{
		hasCredentials(".spec.list[0].pod"), hasCredentials(".spec.list[2].pod"),
		harness.Field(extra+".future", "1"), harness.Field(extra+".containers[0].future", "[2]"),
		harness.Field(".metadata.uid", string(down.Await(ref).GetUID())),
	}
	await := func(checks ...harness.Check) { down.Await(ref, slices.Concat(always, checks)...) }
	await(hasCredentials(".spec.roles.lead.template.spec"), hasCredentials(extra), isUntouchedPod(".spec.late"))

	k.setPaths(env.Up, "spec.late")
	await(hasCredentials(".spec.late"), hasCredentials(extra), isUntouchedPod(".spec.later"))

	k.setPaths(env.Down, "spec.roles.extra.template.spec\nspec.later")
	await(hasCredentials(".spec.late"), hasCredentials(".spec.later"), hasCredentials(extra), isUntouchedPod(".spec.roles.lead.template.spec"))
}

func TestStatusOfAControllerInTheCluster(t *testing.T) {
	const group = "status.example.com"
	env := harness.New(t)
	cases := map[ownKind]struct{ upstream, cluster string }{
		{"Both", group}:     {withStatus, withStatus},
		{"Upstream", group}: {withStatus, ""},
		{"Down", group}:     {"", withStatus},
		{"Neither", group}:  {"", ""},
	}
	upstream, cluster := env.Record(env.Up), env.Record(env.Down)
	flags := []string{"--from-kubeconfig=" + upstream.Kubeconfig, "--to-kubeconfig=" + cluster.Kubeconfig}
	for k, subresources := range cases {
		k.install(env.Up, openSchema, subresources.upstream)
		k.install(env.Down, openSchema, subresources.cluster)
		flags = append(flags, "--resources="+k.resource())
	}
	env.StartAgent(flags...)
	env.Place("shop")

	for k, subresources := range cases {
		t.Run("subresource on "+k.kind, func(t *testing.T) {
			env := env.For(t)
			up := env.Up.In("shop")
			// reconcile sends an edit down, and answers it as a controller would.
			reconcile := func(name string, size int) {
				ref := k.ref(name)
				up.Apply(k.object(name, fmt.Sprintf(`{size: %d}`, size)))
				edited, down := up.Get(ref).GetGeneration(), env.Mapped("shop")
				seen := down.Await(ref, harness.Field(".spec.size", fmt.Sprint(size))).GetGeneration()
				status := fmt.Sprintf(`{size: %d, observedGeneration: %d}`, size, seen)
				if subresources.cluster == withStatus {
					down.SetStatus(ref, status)
				} else {
					down.Patch(ref, "status: "+status)
				}
				up.Await(ref, harness.Field(".status.size", fmt.Sprint(size)), harness.Field(".status.observedGeneration", fmt.Sprint(edited)))
			}
			reconcile("quiet", 1)
			reconcile("quiet", 2)
			reconcile("busy", 1)

			upstream.Reset()
			cluster.Reset()
			for size := 2; size < 6; size++ {
				reconcile("busy", size)
			}
			for _, write := range slices.Concat(upstream.Writes(), cluster.Writes()) {
				if strings.Contains(write.URL.Path, "/quiet") {
					t.Errorf("needless write: %s", write)
				}
			}
		})
	}
}

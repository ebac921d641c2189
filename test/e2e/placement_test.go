package e2e

import (
	"regexp"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestPlacement(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	create := func(up *harness.Side, name, target string) {
		up.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: ` + name + `, labels: {kcp-syncer.dev/target: "` + target + `"}},
  spec: {` + serverTemplate + `}}`)
	}

	env.Up.Kubectl("create", "namespace", "plain")
	plain, placed := env.Up.In("plain"), env.Place("placed")
	plain.Apply(deployment("unlabelled", "web:1"))
	create(placed, "elsewhere", "west")
	create(placed, "kept-upstream", "")
	create(plain, "labelled", "east")
	placed.Apply(deployment("follows", "web:1"))

	env.Mapped("plain").Await("deployment/labelled")
	env.Mapped("placed").Await("deployment/follows")
	env.Mapped("plain").ExpectAbsent("deployment/unlabelled")
	for _, ref := range []string{"deployment/elsewhere", "deployment/kept-upstream"} {
		env.Mapped("placed").ExpectAbsent(ref)
		placed.Expect(ref, harness.Field(".metadata.finalizers", ""))
	}

	env.Place("plain")
	env.Mapped("plain").Await("deployment/unlabelled")

	env.Up.Kubectl("label", "namespace", "placed", "--overwrite", "kcp-syncer.dev/target=")
	placed.Await("deployment/follows", harness.Field(".metadata.finalizers", ""))
	if name, ok := env.MappedNamespaces()["placed"]; ok {
		env.Down.In(name).ExpectAbsent("deployment/follows")
	}
}

func TestEqualNamesInTwoWorkspacesStayApart(t *testing.T) {
	first := harness.New(t)
	envs := map[string]*harness.Env{"web:first": first, "web:second": first.WithNewWorkspace()}
	for image, env := range envs {
		env.StartAgent("--resources=deployments")
		env.Place("shop").Apply(deployment("web", image))
	}

	for image, env := range envs {
		down := env.Mapped("shop")
		if !regexp.MustCompile(`^shop-[0-9a-z]{8}$`).MatchString(down.Namespace) {
			t.Errorf("shop is mapped to %s, want a suffix of 8 digits in base 36", down.Namespace)
		}
		down.Await("deployment/web", harness.Field(podTemplate+".containers[0].image", image))
		down.Expect("namespace/"+down.Namespace, harness.Field(`.metadata.labels.pod-security\.kubernetes\.io/enforce`, "baseline"))
		down.Await("serviceaccount/default", harness.Field(".automountServiceAccountToken", "false"))
	}
}

func TestSameNamespaceMapping(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments", "--namespace-mapping=same", "--pod-security-level=restricted")

	env.Place("same-name").Apply(deployment("web", "web:1"))
	env.Down.In("same-name").Await("deployment/web")
	env.Down.Expect("namespace/same-name", harness.Field(`.metadata.labels.pod-security\.kubernetes\.io/enforce`, "restricted"))

	env.Down.Kubectl("create", "namespace", "same-name-taken")
	up := env.Place("same-name-taken")
	up.Apply(deployment("web", "web:1"))
	up.AwaitWarning("deployment/web", "same-name-taken")
	env.Down.In("same-name-taken").ExpectAbsent("deployment/web")
	env.Down.Expect("namespace/same-name-taken", harness.Field(`.metadata.labels.kcp-syncer\.dev/origin`, ""))
}

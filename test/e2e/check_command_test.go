package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// checkedAccount is a ServiceAccount that starts with no rights, and gets those that `syncer check` asks for.
type checkedAccount struct {
	admin      *harness.Side
	kubeconfig string
}

func newCheckedAccount(env *harness.Env, admin *harness.Side) checkedAccount {
	admin.Kubectl("create", "serviceaccount", "checked")
	admin.Kubectl("create", "clusterrolebinding", "checked", "--clusterrole=checked", "--serviceaccount=default:checked")
	access := admin.Access
	access.Token = admin.Kubectl("create", "token", "checked")
	return checkedAccount{admin: admin, kubeconfig: env.Connect(access).Kubeconfig}
}

func (a checkedAccount) paste(output string) {
	rules := regexp.MustCompile(`(?m)^ +- \{.*\n`).FindAllString(output, -1)
	a.admin.Apply("apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: checked}\nrules:\n" + strings.Join(rules, ""))
}

func TestCheckCommandLeadsToAWorkingAgent(t *testing.T) {
	env := harness.New(t)
	kind := ownKind{"Batch", "check.example.com"}
	kind.install(env.Down, `{type: object, properties: {spec: {type: object, properties: {tasks: {type: array, items:
  {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {containers: {type: array, items: `+openSchema+`}}}}}}}}`)
	up, down := newCheckedAccount(env, env.Up), newCheckedAccount(env, env.Down)
	flags := []string{"--from-kubeconfig", up.kubeconfig, "--to-kubeconfig", down.kubeconfig, "--sync-target-name=east", "--resources=deploy," + kind.resource()}
	flags = append(flags, "--mirror=pods,events", "--serve-only=nodes")
	check := func(more ...string) harness.Result {
		return env.Syncer(append(append([]string{"check"}, flags...), more...)...)
	}

	result := check()
	harness.Equal(t, "the exit code with no rights", result.Code, 1)
	upstreamPart, clusterPart, _ := strings.Cut(result.Stdout, "Cluster, for these workspaces")
	harness.Includes(t, "the workspace's part", upstreamPart, `{"verbs":["create"],"apiGroups":["kcp-syncer.dev"],"resources":["synctargets"]}`)
	up.paste(upstreamPart)
	down.paste(clusterPart)

	path := kind.resource() + "=spec.tasks[*]"
	harness.Eventually(t, "only the PodSpec is left", func() error {
		if result = check(); strings.Count(result.Stdout, "FAIL") != 1 || !strings.Contains(result.Stdout, "--pod-spec-path '"+path+"'") {
			return fmt.Errorf("%s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
	flags = append(flags, "--pod-spec-path", path)
	result = check()
	harness.Equal(t, "the exit code once all is in order", result.Code, 0)
	harness.Includes(t, "the output", result.Stdout, "ok    token: accepted", "the agent will publish synctargets.kcp-syncer.dev, deployments.apps")
	harness.Includes(t, "the output for kcp's own certificate", result.Stdout, "warn  kubernetes.default", "add the names kubernetes, kubernetes.default,")
	harness.Equal(t, "what check left upstream", env.Up.Kubectl("get", "crds,secrets", "-A", "-o", "name"), "")

	result = check("--resources=nonesuch", "--workload-ca-file", env.File("other-ca.crt", string(env.Down.CA)))
	harness.Includes(t, "the output for two mistakes", result.Stdout, `FAIL  resources: unknown resource "nonesuch"`, "FAIL  token", "certificate")
	harness.Includes(t, "the summary", result.Stderr, "2 of")

	cluster := env.Link(env.Down)
	cluster.Set(harness.Down)
	harness.Includes(t, "the output with no cluster", check("--to-kubeconfig", cluster.Kubeconfig).Stdout, "FAIL  connection", "skip  resources", "ok    token")

	env.StartAgent(flags...)
	applyDeployments(env.Place("shop"), "web")
	env.Mapped("shop").Await("deployment/web")
	harness.Equal(t, "the exit code beside a running agent", check().Code, 0)
	env.Up.Patch(eastTarget, `status: {clusterID: other}`, "status")
	harness.Includes(t, "the output under another cluster's name", check().Stdout, "FAIL  sync target: the name east is in use")
}

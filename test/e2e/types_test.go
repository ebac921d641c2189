package e2e

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestTypesAreCheckedWhereListsHaveNoSchema(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,cronjobs,services")
	up := env.Up
	for _, crd := range []string{"deployments.apps", "cronjobs.batch", "services.core"} {
		up.Await("validatingadmissionpolicybinding/kcp-syncer-types-" + crd)
	}
	pod := func(fields string) string { return deploymentWith("typo", "{"+fields+"}") }
	manyVariables := strings.Repeat("{name: A, value: a}, ", 1000) // within the server's budget for one expression
	for manifest, words := range map[string]string{
		pod(`containers: [{name: app, image: a, env: [{name: PORT, value: 8080}]}]`):                "containers[].env[].value must be a string",
		pod(`containers: [{name: app, image: a, ports: [{containerPort: 9999999999}]}]`):            "containerPort must be a 32-bit integer",
		pod(`containers: [{name: app, image: a, resources: {limits: {memory: 1GB}}}]`):              "resources.limits.* must be a quantity",
		pod(`containers: [{name: app, image: a, env: [` + manyVariables + `{name: Z, value: 1}]}]`): "env[].value must be a string",
		pod(`containers: {name: app, image: a}`):                                                    "containers must be a list",
		pod(oneContainer + `, volumes: [{name: data, configMap: {name: a, optional: "true"}}]`):     "optional must be true or false",
		serviceWithSpec("typo", `ports: [{port: 80, targetPort: true}]`):                            "targetPort must be an integer or a string",
	} {
		up.AwaitRefusal(words, "create", "--dry-run=server", "-f", env.File("typo.yaml", manifest))
	}
	up.Apply(pod(`containers: [{name: app, image: a, env: [{name: PORT, value: "8080"}], args: [one], command: null, future: 1,
  resources: {limits: {memory: 1Gi, cpu: 0.5}}, readinessProbe: {tcpSocket: {port: 80}}, livenessProbe: {httpGet: {port: http}}}]`))
}

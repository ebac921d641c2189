package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// The agent has only the rights that register gives it.
func TestLimitsCountWhatOnlyTheWorkspaceHas(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.install("--resources=pods,poddisruptionbudgets,resourcequotas", "--mirror=", "--serve-only=", "--show=")
	r.start()
	runScenarios(t, r.Env, map[string]func(scenario){
		"a budget counts an operators Pods": budgetCountsAnOperatorsPods,
		"a quota counts Secrets":            quotaCountsSecrets,
	})
}

func budgetCountsAnOperatorsPods(s scenario) {
	databases := ownKind{"Database", "budget.example.com"}
	databases.install(s.up, openSchema, `subresources: {scale: {specReplicasPath: .spec.instances, statusReplicasPath: .status.instances}}`)
	s.up.Apply(databases.object("db", `{instances: 3}`))
	addPod := func(name string) {
		s.up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: db}, ownerReferences: %s}, spec: {%s}}`,
			name, controlledBy(s.up.Get(databases.ref("db"))), oneContainer))
	}
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}`
	s.up.Apply(fmt.Sprintf(budget, "one", "db", "maxUnavailable: 1"))
	s.up.Apply(fmt.Sprintf(budget, "others", "web", "maxUnavailable: 1"))
	down := s.down()
	down.Await("pdb/one")

	// The owner's scale counts, although a Pod is missing.
	addPod("db-1")
	addPod("db-2")
	s.up.Apply(fmt.Sprintf(budget, "half", "db", "minAvailable: 50%"))
	down.Await("pdb/one", harness.Field(".spec.minAvailable", "2"), harness.Field(".spec.maxUnavailable", ""))
	down.Await("pdb/half", harness.Field(".spec.minAvailable", "2"))

	s.up.Patch(databases.ref("db"), `spec: {instances: 5}`)
	addPod("db-3")
	down.Await("pdb/one", harness.Field(".spec.minAvailable", "4"))
	down.Await("pdb/half", harness.Field(".spec.minAvailable", "3"))
	down.Await("pdb/others", harness.Field(".spec.maxUnavailable", "1"))
	s.up.Expect("pdb/one", harness.Field(".spec.maxUnavailable", "1"), harness.Field(".spec.minAvailable", ""))
}

func quotaCountsSecrets(s scenario) {
	const quota = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {%s}}}`
	s.up.Await("configmap/kube-root-ca.crt")
	s.up.Apply(fmt.Sprintf(quota, `secrets: "1", configmaps: "2", resourcequotas: "5"`))
	s.up.Await("quota/small", harness.Field(".status.used.secrets", "0"), harness.Field(".status.used.configmaps", "1"), harness.Field(".status.used.resourcequotas", "1"))
	s.up.Await("secret/kcp-syncer-anchor-east")
	s.up.Apply(secretOf("first", "a") + "\n---\n" + configMapOf("first", "a"))
	s.up.Await("quota/small", harness.Field(".status.used.secrets", "1"), harness.Field(".status.used.configmaps", "2"))
	for _, manifest := range []string{secretOf("second", "a"), configMapOf("second", "a")} {
		s.up.AwaitRefusal("exceeded quota: small", "create", "--dry-run=server", "-f", s.env.File("second.yaml", manifest))
	}

	// The Pod's token takes none of the room.
	s.up.Apply(podWithSpec("web", oneContainer))
	s.down().Await("pod/web")

	s.up.Delete("secret/first")
	s.up.Await("quota/small", harness.Field(".status.used.secrets", "0"))
	s.up.Apply(fmt.Sprintf(quota, `secrets: "1"`))
	harness.Eventually(s.T, "the second ConfigMap is taken", func() error { return s.up.TryApply(configMapOf("second", "a")) })
}

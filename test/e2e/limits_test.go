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

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// A scenario runs in a placed namespace of its own, in a workspace that it shares with others.
type scenario struct {
	*testing.T
	env *harness.Env
	up  *harness.Side
}

// runScenarios runs each function as a subtest. Its name, with dashes for spaces, is that of its namespace.
func runScenarios(t *testing.T, env *harness.Env, scenarios map[string]func(scenario)) {
	for name, run := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := env.For(t)
			run(scenario{T: t, env: env, up: env.Place(strings.ToLower(strings.ReplaceAll(name, " ", "-")))})
		})
	}
}

// down waits for the scenario's namespace in the cluster, which comes with the first copy.
func (s scenario) down() *harness.Side {
	s.Helper()
	return s.env.Mapped(s.up.Namespace)
}

// settle is roundTrip in the scenario's namespace.
func (s scenario) settle(name string) { roundTrip(s.env, s.up.Namespace, name) }

func (s scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// stillIs checks that an object was neither replaced nor told to go.
func stillIs(old harness.Object) harness.Check {
	return func(o harness.Object) error {
		if o.GetUID() != old.GetUID() || o.GetDeletionTimestamp() != nil {
			return fmt.Errorf("the object with the UID %s was deleted", old.GetUID())
		}
		return nil
	}
}

// jobAround returns a Job with these fields in its PodSpec.
func jobAround(name, podFields string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {template: {spec: {restartPolicy: Never, %s}}}}`,
		name, podFields)
}

func configMapOf(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %q}}`, name, value)
}

func secretOf(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {value: %q}}`, name, value)
}

func claimNamed(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name)
}

func accountNamed(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, name)
}

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// notRolledSince checks that a Deployment would still have the same Pods.
func notRolledSince(old harness.Object) harness.Check {
	return func(o harness.Object) error {
		return errors.Join(stillIs(old)(o), harness.Field(".spec.template", old.Field(".spec.template"))(o))
	}
}

func TestChangedSettingRollsThreeWorkloadsAtATime(t *testing.T) {
	const stampKey = "kcp-syncer.dev/applied"
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments")
	up, names := env.Place("shop"), []string{"a", "b", "c", "d", "e"}
	for _, name := range append(names, "veteran") {
		up.Apply(deployment(name, "web:1"))
	}
	down := env.Mapped("shop")
	finishRollout := func(name string) {
		down.SetStatus("deployment/"+name, fmt.Sprintf(`{observedGeneration: %d}`, down.Await("deployment/"+name).GetGeneration()))
	}
	for _, name := range names {
		finishRollout(name)
	}
	_, digests, _ := strings.Cut(down.Await("deployment/veteran").GetAnnotations()[stampKey], ".")
	agent.Stop()
	veteran := down.Patch("deployment/veteran", fmt.Sprintf(`{metadata: {annotations: {%s: "0.%s"}}}`, stampKey, digests))

	env.StartAgent("--resources=deployments", "--workload-server=https://kcp.example:8443")
	hasNewServer := harness.Field(variable(podTemplate+".containers[0]", "KUBERNETES_SERVICE_HOST"), "kcp.example")
	for want := 3; want <= len(names); want++ {
		var rolled []string
		count := func() error {
			rolled = nil
			for _, name := range names {
				if hasNewServer(down.Get("deployment/"+name)) == nil {
					rolled = append(rolled, name)
				}
			}
			if len(rolled) != want {
				return fmt.Errorf("%v have rolled, want %d", rolled, want)
			}
			return nil
		}
		harness.Eventually(t, "the next workload rolls", count)
		roundTrip(env, "shop", fmt.Sprintf("after-%d", want))
		if err := count(); err != nil {
			t.Fatal(err)
		}
		finishRollout(firstStillRolling(down, rolled))
	}

	// A place is free now, so it is not the queue that keeps the older version's copy as it is.
	up.Patch("deployment/veteran", `{spec: {replicas: 2}}`)
	down.Await("deployment/veteran", harness.Field(".spec.replicas", "2"), notRolledSince(veteran))
	up.Apply(deployment("veteran", "web:2"))
	down.Await("deployment/veteran", harness.Field(firstImage, "web:2"), hasNewServer)
}

func firstStillRolling(down *harness.Side, names []string) string {
	for _, name := range names {
		if o := down.Get("deployment/" + name); o.Field(".status.observedGeneration") != o.Field(".metadata.generation") {
			return name
		}
	}
	return ""
}

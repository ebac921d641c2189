package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// Tests of outages rest on this: a server comes back with its data, under the same address and credential.
func TestLabServersSurviveARestart(t *testing.T) {
	env := harness.New(t).WithNewKCP().WithNewCluster()
	for _, side := range []*harness.Side{env.Up, env.Down} {
		side.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {answer: "42"}}`)
	}

	gateway := env.StartGateway()

	env.KCP.Server.Stop()
	env.Cluster.APIServer.Stop()
	for _, side := range []*harness.Side{env.Up, env.Down} {
		if _, err := side.TryGet("configmap/kept"); err == nil {
			t.Fatalf("%s answers although it was stopped", side.URL)
		}
	}

	// The gateway's clients see no more of it than an outage. That is checked here, since a restart of kcp is costly.
	expectOutageDuringRestart(t, env.KCP.Server, gateway.Through(env.Up.Access), "/api/v1/namespaces/default/configmaps/kept")
	if err := env.Cluster.APIServer.Start(); err != nil {
		t.Fatal(err)
	}
	for _, side := range []*harness.Side{env.Up, env.Down} {
		side.Await("configmap/kept", harness.Field(".data.answer", "42"))
	}
}

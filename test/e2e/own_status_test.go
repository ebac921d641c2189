package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	shownAddress   = ".status.loadBalancer.ingress[*].ip"
	conditionTypes = ".status.conditions[*].type"
)

func statusWithAddress(ip string) string { return `{loadBalancer: {ingress: [{ip: ` + ip + `}]}}` }

func TestStatusWrittenInTheWorkspaceStays(t *testing.T) {
	env := harness.New(t)
	upstream := env.Record(env.Up)
	agent := env.StartAgent("--resources=deployments,ingresses,pods", "--mirror=", "--show=", "--serve-only=", "--from-kubeconfig="+upstream.Kubeconfig)
	up := env.Place("shop")
	up.Apply(podWithSpec("bare", oneContainer) + "\n---\n" + deployment("web", "web:1"))
	for _, name := range []string{"own", "served", "contested"} {
		up.Apply(ingressTo(name, name+".status.example", "web"))
	}
	down := env.Mapped("shop")
	for _, ref := range []string{"ingress/own", "ingress/served", "ingress/contested", "pod/bare", "deployment/web"} {
		down.Await(ref)
	}

	up.SetStatus("ingress/own", statusWithAddress("192.0.2.1"))
	up.SetStatus("ingress/served", statusWithAddress("192.0.2.1"))
	up.SetStatus("pod/bare", `{phase: Running, podIP: 192.0.2.9, podIPs: [{ip: 192.0.2.9}]}`)
	for _, ref := range []string{"ingress/served", "ingress/contested"} {
		down.SetStatus(ref, statusWithAddress("192.0.2.2"))
		up.Await(ref, harness.Field(shownAddress, "192.0.2.2"))
	}
	up.SetStatus("deployment/web", `{conditions: [{type: Checked, status: "True"}]}`)
	down.SetStatus("deployment/web", `{replicas: 1, conditions: [{type: ReplicaFailure, status: "True"}]}`)
	up.Await("deployment/web", harness.Field(conditionTypes, "Checked ReplicaFailure"))

	agent.Stop()
	down.SetStatus("ingress/served", `{loadBalancer: {ingress: null}}`)
	down.SetStatus("deployment/web", `{conditions: [{type: Available, status: "True"}]}`)
	agent.Start()
	up.Await("ingress/served", harness.Field(shownAddress, ""))
	up.Await("deployment/web", harness.Field(conditionTypes, "Checked Available"))
	roundTrip(env, "shop", "later")
	up.Expect("ingress/own", harness.Field(shownAddress, "192.0.2.1"))
	up.Expect("pod/bare", harness.Field(".status.phase", "Running"))
	down.Expect("ingress/own", harness.Field(shownAddress, ""))
	down.Expect("pod/bare", harness.Field(".status.phase", "Pending"), harness.Field(".status.podIP", ""))

	t.Run("the agent backs off where both sides write", func(t *testing.T) {
		const rounds = 12
		up := up.For(t)
		upstream.Reset()
		for round := range rounds {
			up.SetStatus("ingress/contested", statusWithAddress(fmt.Sprint("198.51.100.", round)))
			if round < 3 {
				up.Await("ingress/contested", harness.Field(shownAddress, "192.0.2.2"))
			}
			// The agent has seen this round's status by the time that the label has gone down.
			up.Patch("ingress/contested", fmt.Sprintf(`metadata: {labels: {round: "%d"}}`, round))
			down.For(t).Await("ingress/contested", harness.Field(".metadata.labels.round", fmt.Sprint(round)))
		}
		repairs := 0
		for _, write := range upstream.Writes() {
			if strings.HasSuffix(write.URL.Path, "/contested/status") {
				repairs++
			}
		}
		if repairs >= rounds-1 {
			t.Errorf("the agent answered %d of %d writes", repairs, rounds)
		}
		down.For(t).SetStatus("ingress/contested", statusWithAddress("192.0.2.3"))
		up.Await("ingress/contested", harness.Field(shownAddress, "192.0.2.3"))
	})

	env.WithTarget("").Place("shop")
	up.Await("ingress/contested", harness.Field(".status", `{"loadBalancer":{}}`))
	up.Await("deployment/web", harness.Field(conditionTypes, "Checked"))
	up.Await("ingress/own", harness.Field(".metadata.finalizers[*]", ""), harness.Field(shownAddress, "192.0.2.1"))
}

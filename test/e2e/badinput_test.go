package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestLocalMistakesEndTheAgent(t *testing.T) {
	env := harness.New(t)
	missing, malformed := filepath.Join(t.TempDir(), "missing.kubeconfig"), env.File("malformed.kubeconfig", "clusters: [")

	for name, test := range map[string]struct{ flag, names string }{
		"missing upstream kubeconfig":   {"--from-kubeconfig=" + missing, missing},
		"malformed upstream kubeconfig": {"--from-kubeconfig=" + malformed, malformed},
		"missing cluster kubeconfig":    {"--to-kubeconfig=" + missing, missing},
		"malformed cluster kubeconfig":  {"--to-kubeconfig=" + malformed, malformed},
		"unknown context":               {"--from-context=nowhere", "nowhere"},
		"malformed path":                {"--pod-spec-path=deployments=spec.template[", "spec.template["},
		"unknown flag":                  {"--no-such-flag", "no-such-flag"},
		"unknown mapping":               {"--namespace-mapping=sideways", "sideways"},
		"target is no DNS label":        {"--sync-target-name=Not_A_Label", "Not_A_Label"},
	} {
		t.Run(name, func(t *testing.T) {
			result := env.For(t).Syncer(env.AgentFlags(test.flag)...)
			harness.Equal(t, "the exit code", result.Code, 1)
			harness.Includes(t, "the message", result.Stderr, test.names)
			if strings.Count(result.Stderr, "\n") != 1 || result.Stdout != "" {
				t.Errorf("want one line on standard error and nothing else, got:\n%s%s", result.Stdout, result.Stderr)
			}
		})
	}
}

func TestUnreachableServerIsNamed(t *testing.T) {
	env := harness.New(t)
	deadPort, err := env.Lab.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	address := env.Lab.Host + ":" + deadPort
	dead := env.Connect(lab.Access{URL: "https://" + address + "/clusters/root", CA: env.Up.CA, Token: "unused"})

	for _, flag := range []string{"--from-kubeconfig", "--to-kubeconfig"} {
		agent := env.LaunchAgent("--resources=deployments", flag+"="+dead.Kubeconfig)
		harness.Includes(t, "the message for "+flag, agent.AwaitLog("cannot reach"), address)
		agent.Stop()
	}
}

func TestRefusedCredentialIsNamedOnce(t *testing.T) {
	env := harness.New(t)
	for flag, side := range map[string]*harness.Side{"--from-kubeconfig": env.Up, "--to-kubeconfig": env.Down} {
		side.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: powerless}}`)
		for name, test := range map[string]struct{ token, says, denies string }{
			"rejected":  {"wrong", `\b401\b`, `\b403\b`},
			"forbidden": {side.Kubectl("create", "token", "powerless"), `\b403\b`, `\b401\b`},
		} {
			t.Run(name+" "+flag, func(t *testing.T) {
				env := env.For(t)
				server := env.Record(env.Connect(lab.Access{URL: side.URL, CA: side.CA, Token: test.token}))
				agent := env.LaunchAgent("--resources=deployments", flag+"="+server.Kubeconfig)
				agent.AwaitLog(test.says)
				awaitRetries(t, server)
				agent.Stop()
				harness.Equal(t, "the number of lines that name the cause", len(agent.LogLines(test.says)), 1)
				harness.Equal(t, "the number of lines that name another", len(agent.LogLines(test.denies)), 0)
			})
		}
	}
}

// awaitRetries waits until one request has been made three times.
func awaitRetries(t *testing.T, server *harness.Recorder) {
	t.Helper()
	harness.Eventually(t, "the agent has tried again", func() error {
		attempts := map[string]int{}
		for _, request := range server.Requests() {
			if attempts[request.String()]++; attempts[request.String()] == 3 {
				return nil
			}
		}
		return fmt.Errorf("its requests are %v", attempts)
	})
}

func TestAgentStartsOnceItIsAllowedTo(t *testing.T) {
	env := harness.New(t)
	env.Up.Kubectl("create", "serviceaccount", "agent")
	access := env.Up.Access
	access.Token = env.Up.Kubectl("create", "token", "agent")
	agent := env.LaunchAgent("--resources=deployments", "--from-kubeconfig="+env.Connect(access).Kubeconfig)
	agent.AwaitLog(`\b403\b`)

	env.Up.Kubectl("create", "clusterrolebinding", "agent", "--clusterrole=cluster-admin", "--serviceaccount=default:agent")
	agent.AwaitReady()
	env.Place("shop")
	roundTrip(env, "shop", "web")
}

func TestUnknownResourceHoldsUpNoOther(t *testing.T) {
	env := harness.New(t)
	agent := env.LaunchAgent("--resources=gadgets,deployments")
	harness.Includes(t, "the message", agent.AwaitLog("unknown resource"), "gadgets")

	env.Up.Await("synctarget/east", harness.ResourceReady("gadgets", "False"), harness.ResourceReady("deployments.apps", "True"))
	env.Up.AwaitServed("deployments")
	env.Place("shop")
	roundTrip(env, "shop", "web")
	harness.Equal(t, "the number of lines about it", len(agent.LogLines("unknown resource")), 1)
}

func TestRefusedObjectIsReportedAndRetried(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,services")
	up := env.Place("shop")
	roundTrip(env, "shop", "before")
	down := env.Mapped("shop")
	down.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-services}, spec: {hard: {services: "0"}}}`)
	down.Await("resourcequota/no-services", harness.Field(".status.used.services", "0"))

	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`)
	up.AwaitWarning("service/web", "exceeded quota")
	roundTrip(env, "shop", "after")

	down.Delete("resourcequota/no-services")
	down.Await("service/web")
}

func TestSIGTERMLeavesWorkloadsRunning(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments")
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1"))
	down := env.Mapped("shop")
	sameObject := harness.Field(".metadata.uid", string(down.Await("deployment/web").GetUID()))

	agent.Stop()
	down.Expect("deployment/web", sameObject, harness.Field(".metadata.deletionTimestamp", ""))

	up.Apply(deployment("web", "web:2"))
	agent.Start()
	down.Await("deployment/web", sameObject, harness.Field(firstImage, "web:2"))
}

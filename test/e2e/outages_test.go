package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// backlog is one change of each sort, to be made while the agent cannot keep up, and an object that must stay.
type backlog struct {
	up, down  *harness.Side
	bystander harness.Object
}

func prepareBacklog(env *harness.Env, namespace string) backlog {
	b := backlog{up: env.Place(namespace)}
	for _, name := range []string{"edited", "deleted", "bystander"} {
		b.up.Apply(deployment(name, "web:1"))
	}
	b.down = env.Mapped(namespace)
	b.down.Await("deployment/edited")
	b.down.Await("deployment/deleted")
	b.bystander = b.down.Await("deployment/bystander")
	return b
}

func (b backlog) pileUp() {
	b.up.Apply(deployment("created", "web:1"))
	b.up.Apply(deployment("edited", "web:2"))
	b.up.Delete("deployment/deleted")
	b.down.SetStatus("deployment/bystander", `{replicas: 7}`)
}

func (b backlog) awaitCleared() {
	b.down.Await("deployment/created")
	b.down.Await("deployment/edited", harness.Field(firstImage, "web:2"))
	b.up.AwaitGone("deployment/deleted")
	b.down.ExpectAbsent("deployment/deleted")
	b.up.Await("deployment/bystander", harness.Field(".status.replicas", "7"))
	b.down.Expect("deployment/bystander", stillIs(b.bystander))
}

func TestAgentWaitsOutKCP(t *testing.T) {
	env := harness.New(t)
	link := env.Link(env.Up)
	waitOutFaults(t, env, link, env.StartAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig))
}

func TestAgentWaitsOutTheCluster(t *testing.T) {
	env := harness.New(t)
	link := env.Link(env.Down)
	waitOutFaults(t, env, link, env.StartAgent("--resources=deployments", "--to-kubeconfig="+link.Kubeconfig))
}

func waitOutFaults(t *testing.T, env *harness.Env, link *harness.Link, agent *harness.Agent) {
	// One new connection to a silent server shows that the agent has given up on the old one by itself.
	for fault, tries := range map[harness.Fault]int64{harness.Down: 3, harness.Throttling: 3, harness.Slow: 3, harness.Silent: 1} {
		for _, when := range []string{"at-start", "later"} {
			name := fmt.Sprintf("%s-%s", fault, when)
			t.Run(name, func(t *testing.T) {
				defer link.Set(harness.Healthy)
				b := prepareBacklog(env.For(t), name)
				if when == "at-start" {
					agent.Stop()
				}
				link.Set(fault)
				b.pileUp()
				if when == "at-start" {
					agent.Start()
				}
				link.AwaitVictims(t, tries)
				if fault != harness.Slow {
					link.Set(harness.Healthy)
				}
				b.awaitCleared()
			})
		}
	}
}

func TestCredentialsAreTakenUpWithoutARestart(t *testing.T) {
	env := harness.New(t)
	upstream, cluster := env.Link(env.Up), env.Link(env.Down)
	agent := env.StartAgent("--resources=deployments", "--from-kubeconfig="+upstream.Kubeconfig, "--to-kubeconfig="+cluster.Kubeconfig)

	for name, side := range map[string]struct {
		*harness.Link
		token string
	}{"upstream": {upstream, env.Up.Token}, "cluster": {cluster, env.Down.Token}} {
		t.Run("the agent's token for "+name, func(t *testing.T) {
			b := prepareBacklog(env.For(t), "token-"+name)
			side.UseToken("revoked")
			agent.AwaitLog(name + `: .*rejected the credential`)
			b.pileUp()
			side.UseToken(side.token)
			b.awaitCleared()
		})
		t.Run("the agent's CA for "+name, func(t *testing.T) {
			b := prepareBacklog(env.For(t), "ca-"+name)
			ca := side.RotateCA()
			b.pileUp()
			agent.AwaitLog(name + `: .*is not trusted`)
			side.Trust(ca)
			b.awaitCleared()
		})
	}
	t.Run("the Pods' CA", func(t *testing.T) { podsGetRotatedCA(env.For(t), upstream) })
	t.Run("the Pods' token", func(t *testing.T) { podsFollowRecreatedAccount(env.For(t)) })
}

func podsGetRotatedCA(env *harness.Env, upstream *harness.Link) {
	env.Place("rotation").Apply(deployment("web", "web:1"))
	down := env.Mapped("rotation")
	files, before := down.Credentials("deployment/web", podTemplate), down.Get("deployment/web")

	ca := upstream.RotateCA()
	upstream.Trust(ca)
	down.Await("secret/"+files.GetName(), func(o harness.Object) error {
		if got := o.SecretData("ca.crt"); got != ca {
			return fmt.Errorf("ca.crt is %q, want %q", got, ca)
		}
		return nil
	})
	roundTrip(env, "rotation", "later")
	down.Expect("deployment/web", notRolledSince(before))
}

func podsFollowRecreatedAccount(env *harness.Env) {
	up := env.Place("account")
	up.Apply(accountNamed("clerk"))
	up.Kubectl("create", "role", "reader", "--verb=get", "--resource=serviceaccounts")
	up.Kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=account:clerk")
	up.Apply(deploymentWith("web", `{serviceAccountName: clerk, containers: [{name: app, image: a}]}`))
	down := env.Mapped("account")
	old, before := down.Credentials("deployment/web", podTemplate), down.Get("deployment/web")

	up.Delete("serviceaccount/clerk")
	up.Apply(accountNamed("clerk"))
	files := down.Await("secret/"+old.GetName(), func(o harness.Object) error {
		if token := o.SecretData("token"); token == "" || token == old.SecretData("token") {
			return fmt.Errorf("%s has no new token", o.GetName())
		}
		return nil
	})
	env.Connect(lab.Access{URL: env.Up.URL, CA: env.Up.CA, Token: files.SecretData("token")}).In("account").Await("serviceaccount/clerk")
	down.Expect("deployment/web", notRolledSince(before))
}

func TestTroubleHoldsUpNothingElse(t *testing.T) {
	env := harness.New(t)
	troubled := env.WithNewWorkspace()
	link := env.Link(troubled.Up)
	env.StartAgent("--resources=deployments", "--workers=1", "--from-kubeconfig="+env.Up.Kubeconfig, "--from-kubeconfig="+link.Kubeconfig)
	troubled.Up.AwaitServed("deployments.apps")
	up := env.Place("shop")

	t.Run("a workspace that hangs", func(t *testing.T) {
		b := prepareBacklog(troubled.For(t), "shop")
		link.Set(harness.Hanging)
		b.pileUp()
		link.AwaitVictims(t, 1)
		prepareBacklog(env.For(t), "meanwhile")
		roundTrip(env.For(t), "shop", "meanwhile")
		b.down.ExpectAbsent("deployment/created")
		link.Set(harness.Healthy)
		b.awaitCleared()
	})
	t.Run("an object that fails for ever", func(t *testing.T) {
		up := up.For(t)
		up.Apply(deploymentWith("broken", `{containers: [{name: Not_A_Name, image: a}]}`))
		up.AwaitWarning("deployment/broken", "RefusedByCluster")
		b := prepareBacklog(env.For(t), "shop")
		b.pileUp()
		b.awaitCleared()
	})
}

func TestWatchesResumeAfterACut(t *testing.T) {
	env := harness.New(t)
	recorder := env.Record(env.Up)
	link := env.Link(recorder.Side)
	env.StartAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig)
	b := prepareBacklog(env, "shop")
	env.AwaitIdle()

	link.Set(harness.Down)
	b.pileUp()
	link.AwaitVictims(t, 3)
	recorder.Reset()
	link.Set(harness.Healthy)
	b.awaitCleared()
	for _, request := range recorder.Requests() {
		if strings.HasSuffix(request.URL.Path, "/deployments") && !request.IsWatch() {
			t.Errorf("the agent has listed again: %s", request)
		}
	}
}

func TestAStartingKCPCostsNoNewSession(t *testing.T) {
	env := harness.New(t)
	var starting atomic.Bool
	var refused atomic.Int32
	kubeconfig := env.Intercept(env.Up, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !starting.Load():
			return false
		case r.URL.Path == "/readyz":
			w.WriteHeader(http.StatusInternalServerError)
			return true
		case r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/synctargets/"):
			refused.Add(1)
		}
		http.NotFound(w, r)
		return true
	})
	agent := env.StartAgent("--resources=deployments", "--from-kubeconfig="+kubeconfig)
	b := prepareBacklog(env, "shop")

	starting.Store(true)
	env.Up.Patch("synctargets/"+env.Target, "spec: {paused: true}")
	harness.Eventually(t, "the agent has tried again to report that", func() error {
		if count := refused.Load(); count < 3 {
			return fmt.Errorf("it has tried %d times", count)
		}
		return nil
	})
	starting.Store(false)
	env.Up.Patch("synctargets/"+env.Target, "spec: {paused: false}")
	b.pileUp()
	b.awaitCleared()
	if sessions := agent.LogLines(`"Syncing"`); len(sessions) != 1 {
		t.Errorf("want one start, got %q", sessions)
	}
}

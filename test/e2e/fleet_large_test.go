package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// TestLargeFleet has the smallest fleet that is large. The clusters a and b judge the heartbeats.
func TestLargeFleet(t *testing.T) {
	f, names := newFleet(t), strings.Fields("a b c d e f g h i")
	gateway, requests, agents := f.StartWebhookGateway(), f.Record(f.Up), map[string]*harness.Agent{}
	for _, name := range names {
		flags := gateway.AgentFlags("--resources=deployments,services", "--mirror=replicasets,pods", "--serve-only=", "--show=")
		if name == "i" {
			flags = append(flags, "--from-kubeconfig="+requests.Kubeconfig)
		}
		agents[name] = f.join(f.WithTarget(name), flags...)
	}
	f.Up.Await("rosters/clusters", harness.Field(".spec.groups[*].clusters[?(@.ready==true)].name", strings.Join(names, " ")))
	requests.Reset()
	agents["i"].Restart()

	t.Log("one agent holds for all, and the others report elsewhere")
	f.define("all", "mode: Each")
	up := f.use("shop", "all")
	f.Up.Await("ns/shop", harness.Contains(placedOn, "i"))
	up.Apply(deployment("web", "web:1"))
	for _, name := range names {
		rollOut(f.in(name, "shop"), 1, 1)
	}
	web := up.Await("deployment/web", heldBy(names...), harness.Field(".status.readyReplicas", "9"))
	if strings.Contains(web.String(), "status.kcp-syncer.dev") {
		t.Errorf("the original has a report:\n%s", web)
	}
	for _, r := range requests.Requests() {
		if r.IsWatch() && strings.HasSuffix(r.URL.Path, "/synctargets") && !r.URL.Query().Has("fieldSelector") ||
			r.IsWatch() && strings.HasSuffix(r.URL.Path, "/clusterreports") && !r.URL.Query().Has("labelSelector") {
			t.Errorf("the last agent watches all: %s", r)
		}
	}

	t.Log("a mirror is for its own cluster, until another wants its name")
	const audience = `.metadata.labels.kcp-syncer\.dev/audience-1`
	addRevision(f.in("h", "shop"), "web-h")
	f.in("h", "shop").SetStatus("pod/web-h", `{phase: Running}`)
	up.Await("pod/web-h", harness.Field(audience, api.Audience("h")[api.LabelsAudience[0]]), harness.Field(".status.phase", "Running"))
	addRevision(f.in("c", "shop"), "web-c")
	up.Await("pod/web-c")
	up.Await("replicaset/web-1", harness.Field(audience, ""), heldBy("c"))
	f.in("h", "shop").Kubectl("label", "pod/web-h", "app=web")
	up.Await("pod/web-h", harness.Field(".metadata.labels.app", "web"))
	f.Connect(gateway.Through(f.Up.Access)).In("shop").Kubectl("expose", "pod/web-h", "--port=80")
	up.Expect("service/web-h", harness.Field(".spec.clusterIP", f.in("a", "shop").Get("service/web-h").Field(".spec.clusterIP")))
	f.in("i", "shop").Await("service/web-h", harness.Field(".spec.selector", `{"app":"web"}`))

	t.Log("a write finds its cluster's agent, past one that hangs")
	own := f.WithTarget("g")
	awaitAdmission(own, "own")
	if err := agents["a"].Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	harness.Refused(t, "a bad port", f.Up.In("own").TryApply(serviceWithSpec("bad", `ports: [{port: 99999}]`)), "must be between 1 and 65535")
	if err := agents["a"].Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}

	t.Log("a deletion waits for each cluster")
	up.Apply(deployment("brief", "web:1"))
	up.Await("deployment/brief", heldBy(names...))
	letGo := holdBack(f.in("e", "shop"), "deployment/brief")
	up.Kubectl("delete", "deployment/brief", "--cascade=foreground", "--wait=false")
	up.Await("deployment/brief", heldBy("a", "e"))
	letGo()
	up.AwaitGone("deployment/brief")
	f.Up.AwaitOutput("", "get", "clusterreports", "-o", `jsonpath={.items[?(@.spec.name=="brief")].metadata.name}`)

	t.Log("the others take over from the first, and a failover reaches those that only read the Roster")
	f.allowShortFailover()
	f.define("late", "failoverAfter: 1s", "h", "i")
	f.use("moved", "late").Apply(deployment("web", "web:1"))
	f.in("h", "moved").Await("deployment/web")
	agents["a"].Stop()
	agents["h"].Stop()
	f.in("i", "moved").Await("deployment/web")
	up.Await("deployment/web", harness.Field(".status.readyReplicas", "7"))
	up.Await("pod/web-h", harness.Field(".status.phase", "Unknown"))
}

func TestAClusterThatCannotMakeItsCopyLeavesTheStatusToTheNext(t *testing.T) {
	f := newFleet(t)
	f.join(f.Env, "--resources=deployments")
	f.join(f.WithTarget("west"), "--resources=deployments", isolationConfig(f.Env, "lenient", "priorityClasses: [system-node-critical]"))
	f.define("all", "mode: Each")
	up := f.use("shop", "all")
	up.Apply(deploymentWith("web", "{priorityClassName: system-node-critical, "+oneContainer+"}"))
	rollOut(f.in("west", "shop"), 1, 1)
	up.Await("deployment/web", heldBy("west"), harness.Field(".status.readyReplicas", "1"))
}

func TestReportsCarryOverFromThePreviousRelease(t *testing.T) {
	const resources, inWest = "--resources=deployments", `.metadata.annotations.status\.kcp-syncer\.dev/west`
	for _, order := range [][]string{{"east", "west"}, {"west", "east"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			f, agents, copies := newFleet(t), map[string]*harness.Agent{}, map[string]harness.Object{}
			for _, name := range order {
				agents[name] = f.join(f.WithTarget(name).WithProgram(lab.PreviousSyncer), resources)
			}
			f.define("all", "mode: Each")
			up := f.use("shop", "all")
			up.Apply(deployment("web", "web:1"))
			for _, name := range order {
				rollOut(f.in(name, "shop"), 1, 1)
				copies[name] = f.in(name, "shop").Get("deployment/web")
			}
			up.Await("deployment/web", harness.Field(".status.readyReplicas", "2"), harness.Contains(inWest, "readyReplicas"))
			for i, name := range order {
				agents[name].Stop()
				f.join(f.WithTarget(name), resources)
				rollOut(f.in("west", "shop"), 1, i)
				up.Await("deployment/web", heldBy("east", "west"), harness.Field(".status.readyReplicas", fmt.Sprint(1+i)))
			}
			up.Await("deployment/web", harness.Field(inWest, ""), harness.Field(".status.readyReplicas", "2"))
			for name, before := range copies {
				f.in(name, "shop").Expect("deployment/web", stillIs(before), harness.Field(".spec", before.Field(".spec")))
			}
		})
	}
}

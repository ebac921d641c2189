package model

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// world is one workspace, four clusters and their agents, all under watch.
type world struct {
	t          *testing.T
	seed       uint64
	kcp        *lab.KCP
	up         *server
	clusters   []*server
	agents     []*agent
	ledger     *ledger
	judge      *judge
	background sync.WaitGroup
	tally      tally
	// killing is held while an agent is killed and started again. It guards the ambush, and the tally of kills.
	killing sync.Mutex
	ambush  *ambush
	// closed are the targets that are cordoned or draining.
	closed []string
	// patience is how long the agents get to come to rest before they are judged.
	patience time.Duration
	// changes has a line for each event. The ledger's lock guards it.
	changes []string
}

// threeClusters returns an Env for each of the fullTargets.
func threeClusters(env *harness.Env) []*harness.Env {
	return []*harness.Env{env, env.WithNewCluster(), env.WithNewCluster()}
}

// newWorld uses the workspace of the first Env, and the cluster of each. The command starts an agent.
func newWorld(t *testing.T, envs []*harness.Env, command ...string) *world {
	first := envs[0]
	w := &world{t: t, seed: chooseSeed(t), ledger: newLedger(), tally: tally{byName: map[string]int{}, ambushes: map[moment]int{}}, patience: harness.Patience}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		cancel()
		w.background.Wait()
	})
	w.kcp, w.up = first.KCP, &server{ctx: ctx, client: first.Up.Dynamic, host: &host{process: first.KCP.Server, etcd: first.KCP.Etcd.Process}}
	hosts := map[*lab.Cluster]*host{}
	for _, env := range envs {
		hosts[env.Cluster] = &host{process: env.Cluster.APIServer, etcd: env.Cluster.Etcd.Process}
	}
	for i, target := range targets {
		env := envs[i%len(envs)].WithTarget(target)
		env.Workspace, env.Up = first.Workspace, first.Up
		hash := origin.Of(logicalcluster.Name(env.Workspace.LogicalCluster), "", env.Target)
		w.clusters = append(w.clusters, &server{ctx: ctx, client: env.Down.Dynamic, target: target, origin: hash, host: hosts[env.Cluster]})
		w.agents = append(w.agents, startAgent(t, env, command))
	}
	w.formFleet(first.Up)
	w.judge = &judge{ctx: ctx, ledger: w.ledger, up: w.up, clusters: w.clusters, seen: map[types.UID]*sighting{}}
	for _, k := range append([]kind{namespaces}, syncedKinds...) {
		first.Up.AwaitServed(k.GroupResource().String())
		w.follow(w.up, k, w.changedUpstream)
	}
	for _, cluster := range w.clusters {
		for _, k := range append([]kind{namespaces}, syncedKinds...) {
			w.follow(cluster, k, w.changedInCluster)
		}
	}
	return w
}

func (w *world) changedUpstream(up *server, k kind, change watch.EventType, o *object) {
	switch where, _ := up.slotOf(k, o); {
	case k == namespaces && w.uses(where.name):
		w.unitMoved(where, w.judge.unitChanged(where, o), o)
	case o.life() != 0 && o.shows() == nil:
		w.unitMoved(where, w.judge.unitChanged(where, o), o)
		w.judge.originalChanged(where, change, o)
	}
}

func (w *world) changedInCluster(cluster *server, k kind, change watch.EventType, o *object) {
	where, mapped := cluster.slotOf(k, o)
	switch {
	case !mapped && cluster.marks(o), mapped && !w.uses(where.namespaceOrOwn()):
		w.judge.find(outOfBounds, where, "in %s", cluster.target)
	case !mapped:
	case k == secrets && where.name == privateSecret:
		w.judge.find(secretExposed, where, "in %s", cluster.target)
	case k == claims && where.name == operatorsClaim:
		w.judge.operatorsClaimChanged(cluster, where, change, o)
	case o.life() != 0:
		if k == pods && change != watch.Deleted {
			w.stopPod(cluster, where, o)
		}
		if k == deployments && change != watch.Deleted {
			w.runLater(cluster, where, o)
		}
		w.judge.copyChanged(cluster, where, change, o)
		w.copyMoved(cluster, where, change, o)
	}
}

func (w *world) agentOf(target string) *agent { return w.agents[slices.Index(targets, target)] }

func (w *world) cluster(target string) *server { return w.clusters[slices.Index(targets, target)] }

// everyHost returns one server for each API server that there is.
func (w *world) everyHost() []*server {
	return []*server{w.cluster(east), w.cluster(west), w.cluster(north), w.up}
}

// within reports whether a condition comes to hold in time.
func (w *world) within(limit time.Duration, holds func() bool) bool {
	return wait.PollUntilContextTimeout(w.t.Context(), 100*time.Millisecond, limit, true, func(context.Context) (bool, error) { return holds(), nil }) == nil
}

// await ends the test unless a condition comes to hold. It is for the steps that prepare a case.
func (w *world) await(what string, holds func() bool) {
	if !w.within(harness.Patience, holds) {
		w.keepEvidence()
		w.t.Fatalf("gave up waiting until %s", what)
	}
}

func (w *world) uses(namespace string) bool {
	w.ledger.Lock()
	defer w.ledger.Unlock()
	return w.ledger.namespaces[namespace] != nil
}

func namespaceName(i int) string { return fmt.Sprintf("team-%d", i) }

func (w *world) addNamespace(name, label string) {
	w.ledger.with(func() { w.ledger.namespaces[name] = new(newUnit(label)) })
	must(w.t, w.up.create(slot{kind: namespaces, name: name},
		fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: %s}}`, name, labelsOf(label))))
	private := slot{secrets, name, privateSecret}
	must(w.t, w.up.create(private, private.manifest(0, unlabelled)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

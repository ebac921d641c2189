package model

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/test/harness"
)

const east, west = "east", "west"

// world is one workspace, two clusters and their agents, all under watch.
type world struct {
	t          *testing.T
	seed       uint64
	up         *server
	clusters   [2]*server
	agents     [2]*agent
	ledger     *ledger
	judge      *judge
	background sync.WaitGroup
	tally      tally
	// changes has a line for each event. The ledger's lock guards it.
	changes []string
}

// newWorld uses the workspace and cluster of the first Env, and the cluster of the second.
func newWorld(t *testing.T, first, second *harness.Env, binary string) *world {
	w := &world{t: t, seed: chooseSeed(t), ledger: newLedger(), tally: tally{byName: map[string]int{}}}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		cancel()
		w.background.Wait()
	})
	w.up = &server{ctx: ctx, client: first.Up.Dynamic}
	second = second.WithTarget(west)
	second.Workspace, second.Up = first.Workspace, first.Up
	for i, env := range []*harness.Env{first.WithTarget(east), second} {
		hash := origin.Of(logicalcluster.Name(env.Workspace.LogicalCluster), "", env.Target)
		w.clusters[i] = &server{ctx: ctx, client: env.Down.Dynamic, target: env.Target, origin: hash}
		w.agents[i] = startAgent(t, env, binary)
	}
	for _, cluster := range w.clusters {
		first.Up.Await("synctargets/"+cluster.target, harness.Condition("Ready", "True"))
	}
	w.judge = &judge{ctx: ctx, ledger: w.ledger, clusters: w.clusters, seen: map[types.UID]*sighting{}}
	for _, k := range syncedKinds {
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

func (w *world) follow(s *server, k kind, handle func(*server, kind, watch.EventType, *object)) {
	watcher, err := s.watch(k)
	must(w.t, err)
	w.background.Go(func() {
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				u.SetManagedFields(nil)
				w.noteChange(s, k, event.Type, wrap(u))
				handle(s, k, event.Type, wrap(u))
			}
		}
		w.judge.trouble(fmt.Errorf("the watch of %s ended", k.Resource))
	})
}

func (w *world) changedUpstream(up *server, k kind, change watch.EventType, o *object) {
	if where, _ := up.slotOf(k, o); o.life() != 0 && o.shows() == nil {
		w.judge.originalChanged(where, change, o)
	}
}

func (w *world) changedInCluster(cluster *server, k kind, change watch.EventType, o *object) {
	where, mapped := cluster.slotOf(k, o)
	switch {
	case !mapped && cluster.marks(o), mapped && !w.uses(cmp.Or(where.namespace, where.name)):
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
		w.judge.copyChanged(cluster, where, change, o)
	}
}

func (w *world) uses(namespace string) bool {
	w.ledger.Lock()
	defer w.ledger.Unlock()
	return w.ledger.namespaces[namespace] != nil
}

func namespaceName(i int) string { return fmt.Sprintf("team-%d", i) }

func (w *world) addNamespace(name, target string) {
	w.ledger.with(func() { w.ledger.namespaces[name] = &timeline{{label: target}} })
	must(w.t, w.up.create(slot{kind: namespaces, name: name},
		fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: %s}}}`, name, api.LabelTarget, target)))
	private := slot{secrets, name, privateSecret}
	must(w.t, w.up.create(private, private.manifest(0, unlabelled)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

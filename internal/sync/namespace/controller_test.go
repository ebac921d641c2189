package namespace

import (
	"errors"
	"testing"

	"github.com/go-logr/logr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/placementtest"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func list(items ...string) []string { return items }

func TestReconcile(t *testing.T) {
	const (
		unplaced = "Namespace shop"
		deleted  = "Namespace shop {metadata: {" + ct.Deleting + "}}"
		retained = ` {"metadata":{"annotations":{"kcp-syncer.dev/retained":"east"`
	)
	made, gone := list("cluster apply namespaces/shop", "cluster apply serviceaccounts/default"), list("cluster delete namespaces/shop")
	for name, c := range map[string]struct {
		ct.Case
		needed bool
	}{
		"is made once":         {Case: ct.Case{Cluster: list("-Namespace shop"), Writes: made}},
		"is needed":            {Case: ct.Case{Upstream: list(unplaced), Writes: made}, needed: true},
		"is a stranger's":      {Case: ct.Case{Cluster: list("Namespace shop"), Err: api.ReasonNameTaken}},
		"is one too many":      {Case: ct.Case{Copies: list("Namespace a", "Namespace b"), Cluster: list("-Namespace shop"), Err: api.ReasonLimit}},
		"is still going":       {Case: ct.Case{Copies: list(deleted), Err: "still deleting"}},
		"is needed in a pause": {Case: ct.Case{Spec: api.Switches{Paused: true}, Cluster: list("-Namespace shop"), Err: "waiting"}, needed: true},
		"has a claim elsewhere": {Case: ct.Case{
			Spec: api.Switches{Default: true}, Cluster: list("-Namespace shop"), Upstream: list(unplaced, "pvc data {metadata: {finalizers: [kcp-syncer.dev/west]}}"),
		}},
		"has Pods elsewhere, and no finalizer": {Case: ct.Case{
			Spec: api.Switches{Default: true}, Cluster: list("-Namespace shop"), Upstream: list(unplaced, "SyncTarget west", "Secret kcp-syncer-anchor-west"),
		}},
		"is taken by default": {Case: ct.Case{
			Spec: api.Switches{Default: true}, Upstream: list(unplaced), Writes: list(`upstream patch namespaces/shop {"metadata":{"labels"`), Err: "a cache is behind",
		}},

		"is deleted":              {Case: ct.Case{Upstream: list(deleted), Copies: list("pvc data"), Writes: gone}},
		"goes with its workspace": {Case: ct.Case{Upstream: list(deleted, "LogicalCluster cluster {metadata: {"+ct.Deleting+"}}")}},
		"has a claim that is being backed up": {Case: ct.Case{
			Upstream: list(deleted, "pvc data {metadata: {finalizers: [kcp-syncer.dev/east, example.com/backup]}}"), Copies: list("pvc data"),
		}},
		"has one of whose backup the cache is unaware": {Case: ct.Case{
			Upstream: list(deleted), Unseen: list("pvc data {metadata: {finalizers: [kcp-syncer.dev/east, example.com/backup]}}"), Copies: list("pvc data"),
			Err: "a cache is behind",
		}},
		"has one whose mirror the agent has let go": {Case: ct.Case{
			Upstream: list(deleted, "pvc data {metadata: {annotations: {kcp-syncer.dev/mirror: east/data/cluster-data}, finalizers: [example.com/backup]}}"),
			Cluster:  list("pvc data"),
		}},
		"is deleted beside an unread resource": {Case: ct.Case{Upstream: list(deleted), Forbidden: "ingresses", Err: "may not list"}},
		"is vacant":                            {Case: ct.Case{Upstream: list(unplaced), Writes: gone}},
		"was placed again":                     {Case: ct.Case{Upstream: list(unplaced), Unseen: list(unplaced), Err: "a cache is behind"}},
		"still has a Pod":                      {Case: ct.Case{Upstream: list(unplaced), Cluster: list("Pod last")}},
		"may still have copies":                {Case: ct.Case{Upstream: list(unplaced), Forbidden: "ingresses", Err: "may not list"}},
		"has no copy of an unread original":    {Case: ct.Case{Upstream: list(unplaced), Unlisted: "ingresses", Err: "may not list"}},
		"has the copy of an unread original":   {Case: ct.Case{Upstream: list(unplaced), Copies: list("pvc data"), Unlisted: "persistentvolumeclaims", Err: "may not list"}},
		"is absent":                            {Case: ct.Case{Upstream: list("-Namespace shop")}},
		"has data": {Case: ct.Case{
			Upstream: list(unplaced), Copies: list("pvc ours"), Cluster: list("pvc theirs"),
			Writes: list("cluster patch persistentvolumeclaims/ours"+retained, "cluster patch namespaces/shop"+retained),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, ref := c.Start(t), workspace.NamespaceRef("shop")
			if c.needed {
				w.Needs.Declare(ct.Ref("pods", "user"), []workspace.Ref{ref})
			}
			account := Object{w.Translator.NamespaceObjects[0], w.Cluster.View(t.Context(), workspace.ServiceAccounts)}
			ct.Reconcile(w, newController(t, w, account, 2).Reconcile, ref)
		})
	}
}

func TestRefusedUpdateHoldsUpNoCopyInAReadyNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		cluster  []string
		harmless bool
	}{"ready": {harmless: true}, "without the operator's object": {cluster: list("-ServiceAccount default")}} {
		t.Run(name, func(t *testing.T) {
			w := ct.Case{Copies: list("ServiceAccount default"), Cluster: c.cluster, Refused: "namespaces"}.Start(t)
			account := Object{w.Translator.NamespaceObjects[0], w.Cluster.View(t.Context(), workspace.ServiceAccounts)}
			err := newController(t, w, account, 0).Reconcile(t.Context(), workspace.NamespaceRef("shop"), &queue.Turn[Memo]{})
			if _, harmless := errors.AsType[needs.Harmless](err); err == nil || harmless != c.harmless {
				t.Errorf("got %v; whether that is harmless is %t", err, harmless)
			}
		})
	}
}

func newController(t *testing.T, w *ct.World, object Object, maxNamespaces int) *Controller {
	peers := Peers{Needs: w.Needs, Usage: w.Usage, Orphans: sweep.NewOrphans(logr.Discard()), Confirm: w.Confirm, Placer: placementtest.Start(t, w)}
	return New(w.Views, peers, Limits{Objects: []Object{object}, MaxNamespaces: maxNamespaces})
}

func TestOnlyAMissingNamespaceMeetsAnObstacle(t *testing.T) {
	w := ct.Case{}.Start(t)
	for name, c := range map[string]struct {
		limit     int
		operators bool
		want      bool
	}{"no limit": {}, "below the limit": {limit: 2}, "at the limit": {limit: 1, want: true}, "the operator's to make": {operators: true, want: true}} {
		m := &maker{namespaces: w.Cluster.Namespaces, translator: w.Translator, applier: w.Applier, limit: c.limit, operators: c.operators}
		if existing, missing := m.obstacle("shop"), m.obstacle("other"); existing != nil || (missing != nil) != c.want {
			t.Errorf("%s: got %v for the namespace that exists, and %v for another", name, existing, missing)
		}
	}
}

// Package workspacetest runs a controller with no server. A Case is what the two sides have before, and the writes
// that must follow.
package workspacetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// The workspace has this origin on the target east.
const Origin = "1a2b3c4d"

// Endpoint is how Pods reach it.
var Endpoint = kubeconfig.Endpoint{URL: "https://kcp.example"}

// Case is one row of a table. Objects are written as by Object, and are in the namespace shop, which exists on both
// sides and is placed on east. A later object replaces an earlier one of its name.
type Case struct {
	Spec              api.Switches
	Upstream, Cluster []string
	// Copies are in the cluster too, and were applied by the agent for the originals of their names.
	Copies []string
	// Unseen are upstream, and newer than the caches.
	Unseen []string
	// Forbidden is a resource on which the agent has no right in the cluster, and Refused one that it may only read.
	Forbidden, Refused string
	// Unlisted is a resource that the agent cannot list upstream.
	Unlisted string
	// Unpublished is a resource whose publishing has failed for now.
	Unpublished string
	// Outcomes are those of the other controllers, by resource. The default is success.
	Outcomes map[string]error

	// Writes are the starts of lines such as "cluster delete deployments/web", all of them and in order.
	Writes []string
	// Err is a part of the error, or of its reason.
	Err string
}

// World is a Case under way.
type World struct {
	*workspace.Views
	Reporter *report.Reporter
	// Needs answers for the other controllers with the Outcomes of the Case.
	Needs   *needs.Graph
	Usage   *needs.Usage
	Confirm *deletion.Confirm
	Deleter *deletion.Deleter
	// Ended is the cause for which the controllers were told to end.
	Ended error

	row Case
	t   *testing.T

	mu     sync.Mutex
	writes []string
}

// Start returns a World whose caches have been listed.
func (c Case) Start(t *testing.T) *World {
	t.Helper()
	w := &World{row: c, t: t}
	upstream, cluster := w.newSide("upstream"), w.newSide("cluster")
	cluster.forbidden, cluster.refused, upstream.forbidden = c.Forbidden, c.Refused, c.Unlisted
	for _, text := range slices.Concat([]string{
		"LogicalCluster cluster", "SyncTarget east", "Namespace shop {metadata: {labels: {kcp-syncer.dev/target: east}}}", "ServiceAccount default",
	}, c.Upstream) {
		w.put(upstream, text, func(*unstructured.Unstructured) {})
	}
	upstream.objects[place{"synctargets", "", "east"}].Object["spec"] = c.Spec
	for _, text := range slices.Concat([]string{"Namespace shop"}, c.Copies) {
		w.put(cluster, text, markAsCopy)
	}
	for _, text := range c.Cluster {
		w.put(cluster, text, func(*unstructured.Unstructured) {})
	}
	w.startCaches(t.Context(), w.connect(upstream), w.connect(cluster))
	for _, text := range c.Unseen {
		w.put(upstream, text, func(*unstructured.Unstructured) {})
	}
	return w
}

// Expect fails the test unless the writes so far, and the error, are those of the Case.
func (w *World) Expect(err error) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.EqualFunc(w.writes, w.row.Writes, strings.HasPrefix) {
		w.t.Errorf("the writes are\n  %s\nwant\n  %s", strings.Join(w.writes, "\n  "), strings.Join(w.row.Writes, "\n  "))
	}
	got := fmt.Sprint(err)
	if problem, ok := errors.AsType[*queue.Problem](err); ok {
		got = problem.Reason + ": " + got
	}
	if (err == nil) != (w.row.Err == "") || !strings.Contains(got, w.row.Err) {
		w.t.Errorf("the error is %q, want %q", got, w.row.Err)
	}
}

// Reconcile calls a controller twice for one key, so that a step which only prepares the next is followed by it, and
// one that would be repeated for ever shows. It stops at a deletion or an error, and then calls Expect.
func Reconcile[K, M comparable](w *World, reconcile func(context.Context, K, *queue.Turn[M]) error, key K) *queue.Turn[M] {
	w.t.Helper()
	turn := &queue.Turn[M]{}
	err := reconcile(w.t.Context(), key, turn)
	if err == nil && !slices.ContainsFunc(w.writes, func(line string) bool { return strings.Contains(line, " delete ") }) {
		turn = &queue.Turn[M]{Memo: turn.Memo}
		err = reconcile(w.t.Context(), key, turn)
	}
	w.Expect(err)
	return turn
}

// Ref names an object in the namespace shop.
func Ref(resource, name string) workspace.Ref {
	return workspace.Ref{Resource: resource, Namespace: "shop", Name: name}
}

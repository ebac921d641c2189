package onboard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/tree"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

// key names a workspace. One that is deleted and made again has the same path, and another logical cluster.
type key struct{ path, name string }

// node is one workspace that has been found.
type node struct {
	key
	// parent is nil directly below a root.
	parent *node
	root   string
	// lifetime ends when the node is taken out of the forest.
	lifetime context.Context
	end      context.CancelFunc
	// standing is guarded by the forest's lock.
	standing standing
}

// standing is what a workspace's parent says of it.
type standing struct {
	labels labels.Set
	ready  bool
	// deleting is when its deletion, or that of an ancestor, was last heard of. gone says that its parent no longer has it.
	deleting time.Time
	gone     bool
}

// forest follows the workspaces below the paths of the home's clusters.
type forest struct {
	home     *home
	lifetime context.Context
	// changes hears of each workspace that has come or changed, and losses of each that has been taken out.
	changes, losses watch.Listeners[key]

	mu    sync.Mutex
	nodes map[key]*node
	roots map[string]root
}

// root is a path below which all workspaces are followed. None lies below another.
type root struct {
	children apply.Client
	stop     context.CancelFunc
}

func newForest(ctx context.Context, h *home) *forest {
	f := &forest{home: h, lifetime: ctx, nodes: map[key]*node{}, roots: map[string]root{}}
	h.orders.Add(ctx, watch.Call[struct{}](f.replant))
	return f
}

// wantedRoots includes the paths that clusters have had before, since the workspaces there are to be drained.
func (f *forest) wantedRoots() sets.Set[string] {
	paths := sets.New[string]()
	for _, c := range f.home.clusters() {
		if c.fault == nil {
			paths.Insert(c.Spec.Workspaces.Under)
		}
		for _, o := range f.home.secrets.In(mailbox.Namespace(c.Name)) {
			if under := o.Text(`metadata.annotations.` + gjson.Escape(api.AnnotationUnder)); under != "" {
				paths.Insert(under)
			}
		}
	}
	for path := range paths {
		if slices.ContainsFunc(paths.UnsortedList(), func(other string) bool { return tree.Below(path, other) }) {
			paths.Delete(path)
		}
	}
	return paths
}

func (f *forest) replant() {
	if f.home.listed() != nil {
		return
	}
	f.mu.Lock()
	wanted := f.wantedRoots()
	var lost []key
	for path, r := range f.roots {
		if !wanted.Has(path) {
			r.stop()
			delete(f.roots, path)
			lost = append(lost, f.drop(func(n *node) bool { return n.root == path })...)
		}
	}
	for path := range wanted {
		if _, planted := f.roots[path]; !planted {
			f.plant(path)
		}
	}
	f.mu.Unlock()
	f.tell(&f.losses, lost)
}

// plant needs the lock.
func (f *forest) plant(path string) {
	server, err := f.home.server.In(logicalcluster.NewPath(path))
	if err != nil {
		f.home.notices.Post(err)
		return
	}
	ctx, stop := context.WithCancel(f.lifetime)
	children := f.watchChildren(ctx, server, path, nil)
	children.OnList(ctx, func(err error) {
		if err != nil {
			f.home.notices.Post(fmt.Errorf("listing the workspaces in %s: %w", path, server.Explain(err)))
		}
	})
	children.Start(ctx)
	f.roots[path] = root{children, stop}
}

// watchChildren returns a cache that has yet to be started. parent is nil for a root.
func (f *forest) watchChildren(ctx context.Context, server *connect.Server, path string, parent *node) apply.Client {
	children := newClient(server, tree.Workspaces, watch.Config{Trim: func(o *watch.Object) *watch.Object {
		return o.Only(`"metadata":{metadata.name,metadata.labels,metadata.deletionTimestamp}`, `"spec":{spec.cluster,spec.mount}`, `"status":{status.phase}`)
	}})
	children.OnChange(ctx, func(c watch.Change) {
		before, after := decode[tree.Workspace](c.Before), decode[tree.Workspace](c.After)
		if before != nil && before.Stored() && (after == nil || after.Spec.Cluster != before.Spec.Cluster) {
			// What a list lacks may have been lost in a restore, and is then left alone.
			f.vanish(key{path + ":" + before.Name, before.Spec.Cluster}, !c.Listed && after == nil)
		}
		if after != nil && after.Stored() && path+":"+after.Name != f.home.path {
			f.see(ctx, path, parent, after)
		}
	})
	return children
}

func (f *forest) see(ctx context.Context, parentPath string, parent *node, w *tree.Workspace) {
	k := key{parentPath + ":" + w.Name, w.Spec.Cluster}
	f.mu.Lock()
	if ctx.Err() != nil {
		f.mu.Unlock()
		return // The parent has been taken out meanwhile.
	}
	n := f.nodes[k]
	if n == nil {
		n = &node{key: k, parent: parent, root: parentPath}
		if parent != nil {
			n.root = parent.root
		}
		n.lifetime, n.end = context.WithCancel(f.lifetime)
		f.nodes[k] = n
	}
	relabelled := !maps.Equal(n.standing.labels, w.Labels)
	n.standing = standing{labels: w.Labels, ready: w.Ready()}
	if w.DeletionTimestamp != nil {
		n.standing.deleting = time.Now()
	}
	changed := []key{k}
	if relabelled {
		changed = f.keys(func(other *node) bool { return other.within(n) })
	}
	f.mu.Unlock()
	f.tell(&f.changes, changed)
}

// vanish takes a workspace out with all below it, unless it is known to have been deleted: then it stays until it is buried.
func (f *forest) vanish(k key, seenDeleted bool) {
	f.mu.Lock()
	var changed, lost []key
	if n := f.nodes[k]; n != nil && (seenDeleted || !n.standing.deleting.IsZero()) {
		n.standing.deleting, n.standing.gone, changed = time.Now(), true, []key{k}
	} else if n != nil {
		lost = f.drop(func(other *node) bool { return other.within(n) })
	}
	f.mu.Unlock()
	f.tell(&f.changes, changed)
	f.tell(&f.losses, lost)
}

// buried takes a deleted workspace out once its parent no longer has it. Its children have then gone with it, heard of or not.
func (f *forest) buried(n *node) {
	f.mu.Lock()
	var children, lost []key
	if n.standing.gone {
		children = f.keys(func(other *node) bool { return other.parent == n })
		for _, k := range children {
			f.nodes[k].standing.deleting, f.nodes[k].standing.gone = time.Now(), true
		}
		lost = f.drop(func(other *node) bool { return other == n })
	}
	f.mu.Unlock()
	f.tell(&f.changes, children)
	f.tell(&f.losses, lost)
}

// within reports whether a node is another, or lies below it.
func (n *node) within(top *node) bool { return n != nil && (n == top || n.parent.within(top)) }

// keys needs the lock.
func (f *forest) keys(test func(*node) bool) (found []key) {
	for k, n := range f.nodes {
		if test(n) {
			found = append(found, k)
		}
	}
	return found
}

// drop needs the lock.
func (f *forest) drop(test func(*node) bool) []key {
	lost := f.keys(test)
	for _, k := range lost {
		f.nodes[k].end()
		delete(f.nodes, k)
	}
	return lost
}

func (f *forest) tell(listeners *watch.Listeners[key], keys []key) {
	for _, k := range keys {
		listeners.Notify(k)
	}
}

// all returns the keys of the workspaces that pass a test.
func (f *forest) all(test func(*node) bool) []key {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.keys(test)
}

// get returns nil for a workspace that has been taken out.
func (f *forest) get(k key) (*node, standing) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.nodes[k]; n != nil {
		return n, n.standing
	}
	return nil, standing{}
}

// selects goes by the labels of the ancestor directly below the cluster's path, since tenants label what lies within that.
func (f *forest) selects(c *cluster, n *node) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; n != nil && c.fault == nil; n = n.parent {
		if parent, _ := logicalcluster.NewPath(n.path).Parent(); parent.String() == c.Spec.Workspaces.Under {
			return c.selector.Matches(n.standing.labels)
		}
	}
	return false
}

// trouble says why the workspaces below a path may not all be known.
func (f *forest) trouble(under string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path, r := range f.roots {
		if path == under || tree.Below(under, path) {
			return r.children.Server.Explain(r.children.Err(func(string) bool { return false }))
		}
	}
	return watch.ErrNotListed
}

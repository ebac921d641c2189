package discovery

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

const (
	// kcpLag is how much later than a CRD itself kcp's discovery may show a change to it.
	kcpLag = time.Second
	// memoryLife is long enough for a person's next command, and maxRemembered counts the versions of all workspaces.
	memoryLife    = 10 * time.Minute
	maxRemembered = 16384
)

// sources list the objects on which a workspace's discovery depends.
var sources = []string{"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "/apis/apis.kcp.io/v1alpha1/apibindings"}

// Memory spares kcp a request for each API group. It files the documents under the versions of the workspace's CRDs and
// APIBindings, which each caller has to list first. So a change shows at once, and nobody gets what it could not have worked out.
type Memory struct {
	clock clock.PassiveClock
	// entries has the time at which each state was first seen, and the documents of that state.
	entries *cache.LRUExpireCache
}

// state is a digest of what the sources list.
type state [sha256.Size]byte

type documentKey struct {
	state
	path string
}

// NewMemory returns an empty one.
func NewMemory(c clock.PassiveClock) *Memory {
	return &Memory{c, cache.NewLRUExpireCacheWithClock(maxRemembered, c)}
}

// stateOf is false for a caller who may not list the sources.
func stateOf(ctx context.Context, w Workspace) (_ state, known bool) {
	var items []string
	for _, source := range sources {
		var list metav1.PartialObjectMetadataList
		if w.Read(ctx, source, &list) != nil {
			return state{}, false
		}
		for _, o := range list.Items {
			items = append(items, path.Join(string(o.UID), o.ResourceVersion))
		}
	}
	slices.Sort(items)
	return sha256.Sum256(fmt.Append(nil, items, w.Route)), len(items) > 0
}

// recall returns the workspace with a function that reads each version's document only once for its present state.
func (m *Memory) recall(ctx context.Context, w Workspace) Workspace {
	current, known := stateOf(ctx, w)
	if !known {
		return w
	}
	seen, has := m.entries.Get(current)
	if !has {
		seen = m.clock.Now()
	}
	if m.entries.Add(current, seen, memoryLife); m.clock.Since(seen.(time.Time)) < kcpLag {
		return w
	}
	read := w.readVersion
	w.remembered = func(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
		key := documentKey{current, catalog.VersionPath(gv)}
		if resources, has := m.entries.Get(key); has {
			return slices.Clone(resources.([]metav1.APIResource)), nil
		}
		resources, err := read(ctx, gv)
		if err == nil && len(resources) > 0 {
			m.entries.Add(key, slices.Clone(resources), memoryLife)
		}
		return resources, err
	}
	return w
}

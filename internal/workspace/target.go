package workspace

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// NameInUse says that the SyncTarget belongs to another cluster.
type NameInUse struct{ target, theirs, ours string }

func (e NameInUse) Error() string {
	return fmt.Sprintf("upstream: the name %s is in use by the cluster with the ID %s, and this one's is %s (the UIDs of their kube-system Namespaces): "+
		"choose another --sync-target-name, or if that cluster is gone, run: syncer unregister %[1]s --force", e.target, e.theirs, e.ours)
}

// Target is the SyncTarget under which the controllers run. They end when it is deleted or replaced.
type Target struct {
	Client apply.Client
	Name   string
	// ClusterID is this cluster's.
	ClusterID string
	// Edits hears when the spec or the release of orphans has changed.
	Edits watch.Listeners[api.Switches]
	// End stops every feature, with a cause. The agent then starts over with new caches.
	End func(error)

	current atomic.Pointer[SyncTarget]
	home    atomic.Pointer[api.Switches]
	// following keeps the watch and the answer to a write from passing on their states out of order.
	following sync.Mutex
}

// SyncTarget is the object, both decoded and as it is cached. The decoded spec has the home's switches too.
type SyncTarget struct {
	api.SyncTarget
	Cached *watch.Object
	// Home is nil unless the agent has the workspace from a home.
	Home *api.Switches
}

// Reference makes an object go with the SyncTarget.
func (t *SyncTarget) Reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind, Name: t.Name, UID: t.UID}
}

// NewTarget returns one that has no state until Accept.
func NewTarget(server *connect.Server, name, clusterID string, end func(error)) *Target {
	return &Target{Client: NewClient(server, api.SyncTargets, watch.Config{Scopes: []watch.Scope{byName(name)}}), Name: name, ClusterID: clusterID, End: end}
}

// Get returns the latest state.
func (t *Target) Get() *SyncTarget { return t.current.Load() }

// Spec returns the switches that count now.
func (t *Target) Spec() api.Switches { return t.Get().Spec.Switches }

// Obey makes the home's switches count, whatever the workspace writes. It takes nil for none.
func (t *Target) Obey(home *api.Switches) {
	t.following.Lock()
	defer t.following.Unlock()
	if before, current := t.home.Swap(home), t.Get(); current != nil && !ptr.Equal(before, home) {
		_ = t.Accept(current.Cached) // That state was accepted before.
	}
}

// Accept takes a state, provided that the controllers may run under it.
func (t *Target) Accept(o *watch.Object) error {
	target, err := t.check(o)
	if err != nil {
		return err
	}
	const release = api.AnnotationReleaseOrphans
	before := t.current.Swap(target)
	if before != nil && (before.Spec.Switches != target.Spec.Switches || !ptr.Equal(before.Home, target.Home) || before.Annotations[release] != target.Annotations[release]) {
		t.Edits.Notify(target.Spec.Switches)
	}
	return nil
}

// Changed follows the cache.
func (t *Target) Changed(watch.Change) {
	t.following.Lock()
	defer t.following.Unlock()
	if err := t.Accept(t.Client.Get("", t.Name)); err != nil {
		t.End(err)
	}
}

// Confirm ends the controllers unless a live read shows the same SyncTarget.
func (t *Target) Confirm(ctx context.Context) error {
	_, err := t.Fetch(ctx)
	return err
}

// Fetch is Confirm, and returns the state that it has read.
func (t *Target) Fetch(ctx context.Context) (*SyncTarget, error) {
	o, err := t.Client.Fetch(ctx, "", t.Name)
	if err != nil {
		return nil, err
	}
	target, err := t.check(o)
	if err != nil {
		t.End(err)
	}
	return target, err
}

func (t *Target) check(o *watch.Object) (*SyncTarget, error) {
	if before := t.Get(); o == nil || o.Deleting || before != nil && o.UID != before.UID {
		return nil, fmt.Errorf("upstream: the SyncTarget %s was deleted, so nothing syncs and the copies stay: create it again, or restart the agent", t.Name)
	}
	target := &SyncTarget{Cached: o, Home: t.home.Load()}
	if err := o.Into(&target.SyncTarget); err != nil {
		return nil, fmt.Errorf("upstream: the SyncTarget %s is malformed: %w", t.Name, err)
	}
	target.Spec.Switches = target.SwitchesWith(target.Home)
	if id := target.Status.ClusterID; id != "" && id != t.ClusterID {
		return nil, NameInUse{target: t.Name, theirs: id, ours: t.ClusterID}
	}
	return target, nil
}

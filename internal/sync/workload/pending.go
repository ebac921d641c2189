package workload

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// pending is what would happen to each copy if the pause after a restore ended now.
type pending struct {
	// changes hears of each object for which that is new.
	changes watch.Listeners[workspace.Ref]

	byRef sync.Map
}

// Set replaces an object's action. An empty one removes it.
func (p *pending) Set(ref workspace.Ref, action string) {
	var before any
	if action == "" {
		before, _ = p.byRef.LoadAndDelete(ref)
	} else {
		before, _ = p.byRef.Swap(ref, action)
	}
	if old, _ := before.(string); old != action {
		p.changes.Notify(ref)
	}
}

// List returns all, sorted by object.
func (p *pending) List() (all []api.Pending) {
	for key, action := range p.byRef.Range {
		ref := key.(workspace.Ref)
		all = append(all, api.Pending{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Action: action.(string)})
	}
	slices.SortFunc(all, func(a, b api.Pending) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return all
}

package network

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

// announced has the selectors of the workspace's ingress policies that are on their way to the cluster. Ours must keep
// clear of them from before they are applied until the cache of the cluster shows them. The zero value has none.
type announced struct {
	mu  sync.Mutex
	all map[workspace.Ref]announcement
}

type announcement struct {
	selector metav1.LabelSelector
	since    time.Time
}

func (a *announced) add(policy workspace.Ref, selector metav1.LabelSelector) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.all == nil {
		a.all = map[workspace.Ref]announcement{}
	}
	a.all[policy] = announcement{selector, time.Now()}
}

// in returns the selectors of one namespace, and forgets those that are over.
func (a *announced) in(namespace string, over func(workspace.Ref, announcement) bool) (selectors []metav1.LabelSelector) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for policy, entry := range a.all {
		switch {
		case policy.Namespace != namespace:
		case over(policy, entry):
			delete(a.all, policy)
		default:
			selectors = append(selectors, entry.selector)
		}
	}
	return selectors
}

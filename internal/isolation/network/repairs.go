package network

import (
	"sync"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

// repairs remembers the applies of each of our policies, so that a contest for one is slowed down. The zero value is ready.
type repairs struct {
	mu  sync.Mutex
	all map[string]map[string]*workspace.Repairs // by namespace, then name
}

func (r *repairs) of(namespace, name string) *workspace.Repairs {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all == nil {
		r.all = map[string]map[string]*workspace.Repairs{}
	}
	if r.all[namespace] == nil {
		r.all[namespace] = map[string]*workspace.Repairs{}
	}
	if r.all[namespace][name] == nil {
		r.all[namespace][name] = &workspace.Repairs{}
	}
	return r.all[namespace][name]
}

func (r *repairs) forgetOne(namespace, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.all[namespace], name)
}

func (r *repairs) forget(namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.all, namespace)
}

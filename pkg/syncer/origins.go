package syncer

import "sync"

// origins are those of the agent's workspaces. Other agents' copies arrive on the same watches, and are
// not worth keeping.
type origins struct {
	mu    sync.RWMutex
	users map[string]int // the empty origin counts the workspaces that have not answered yet
}

// hold counts an origin until release is called.
func (o *origins) hold(origin string) (release func()) {
	o.add(origin, 1)
	return func() { o.add(origin, -1) }
}

func (o *origins) add(origin string, n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.users == nil {
		o.users = map[string]int{}
	}
	if o.users[origin] += n; o.users[origin] == 0 {
		delete(o.users, origin)
	}
}

// mayInclude errs towards yes: content that was not kept takes a request for each object to get back.
func (o *origins) mayInclude(origin string) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return origin != "" && o.users[origin]+o.users[""] > 0
}

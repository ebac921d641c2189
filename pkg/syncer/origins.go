package syncer

import "sync"

// origins are those of the agent's workspaces. Other agents' copies arrive on the same watches, and are
// not worth keeping.
type origins struct {
	mu    sync.RWMutex
	of    map[*connection]string
	users map[string]int // the empty origin counts the workspaces that have not answered yet
}

func (o *origins) set(w *connection, origin string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.of == nil {
		o.of, o.users = map[*connection]string{}, map[string]int{}
	}
	o.forget(w)
	o.of[w] = origin
	o.users[origin]++
}

func (o *origins) remove(w *connection) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.forget(w)
}

func (o *origins) forget(w *connection) {
	if origin, known := o.of[w]; known {
		if o.users[origin]--; o.users[origin] == 0 {
			delete(o.users, origin)
		}
		delete(o.of, w)
	}
}

// mayInclude errs towards yes: content that was not kept takes a request for each object to get back.
func (o *origins) mayInclude(origin string) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return origin != "" && o.users[origin]+o.users[""] > 0
}

// awaited reports whether a workspace has yet to tell its origin.
func (o *origins) awaited() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.users[""] > 0
}

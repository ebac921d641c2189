// Package needs lets one reconcile wait for another: a workload for its namespace, its tokens and the ConfigMaps that it names.
// It also finds out when nothing needs an object any more.
package needs

import (
	"errors"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Queue is the queue of a controller that meets needs.
type Queue interface {
	Add(workspace.Ref)
	AddAfter(workspace.Ref, time.Duration)
	Outcome(workspace.Ref, time.Time) error
}

// Harmless wraps a failure that does not keep the users of an object from using it.
type Harmless struct{ Err error }

func (h Harmless) Error() string { return h.Err.Error() }
func (h Harmless) Unwrap() error { return h.Err }

// Graph lets one reconcile get something from another controller without calling it. A user, such as a Deployment, declares the
// objects that it needs. The Graph queues each of them for its own controller, and wakes the user when all have been reconciled.
//
// The Graph also keeps a namespace or a Secret from being removed under a new copy. A reconcile that removes an object for lack of
// users must have begun before the new declaration, and Await accepts only the outcome of a reconcile that began afterwards.
type Graph struct {
	// QueueOf returns the queue that works on an object, or nil for one that is only read. It is set before any use.
	QueueOf func(workspace.Ref) Queue

	mu      sync.Mutex
	graph   graph.Graph[workspace.Ref]
	tokens  map[workspace.Ref]translate.Token
	waiting map[workspace.Ref]time.Time // since when each user has been waiting
}

// Declare replaces a user's needs. tokens says what the token Secrets among them are to hold.
func (n *Graph) Declare(user workspace.Ref, needs []workspace.Ref, tokens ...translate.Token) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.graph.Has(user, needs) {
		return
	}
	delete(n.waiting, user)
	if n.tokens == nil {
		n.tokens, n.waiting = map[workspace.Ref]translate.Token{}, map[workspace.Ref]time.Time{}
	}
	for _, token := range tokens {
		n.tokens[workspace.Ref{Resource: workspace.Secrets.Resource, Namespace: user.Namespace, Name: token.SecretName()}] = token
	}
	for _, changed := range n.graph.Set(user, needs) {
		if !n.graph.Needed(changed) {
			delete(n.tokens, changed)
		}
		n.Wake(changed)
	}
}

// Await returns nil when each of a user's needs has been reconciled, and check has found nothing wrong with the
// outcome. Otherwise the user will be woken when they have been, or have been tried again.
func (n *Graph) Await(user workspace.Ref, check func(need workspace.Ref, outcome error) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, waits := n.waiting[user]; !waits {
		n.waiting[user] = time.Now()
	}
	err := n.check(user, check)
	if err == nil {
		delete(n.waiting, user)
	}
	return err
}

func (n *Graph) check(user workspace.Ref, check func(workspace.Ref, error) error) (worst error) {
	for need := range n.graph.Needs(user) {
		if q := n.QueueOf(need); q != nil {
			outcome := q.Outcome(need, n.waiting[user])
			if _, harmless := errors.AsType[Harmless](outcome); harmless {
				outcome = nil
			} else if queue.Quiet(outcome) {
				return queue.ErrWaiting
			}
			worst = queue.Worst(worst, check(need, outcome))
		}
	}
	return worst
}

// Reconciled returns nil if an object's controller has dealt with all that has happened to it so far.
func (n *Graph) Reconciled(ref workspace.Ref) error {
	outcome := n.QueueOf(ref).Outcome(ref, time.Now())
	if queue.Quiet(outcome) {
		return queue.ErrStale
	}
	return outcome
}

// Finished is told of the end of each reconcile. It wakes the users that have nothing else left to wait for.
func (n *Graph) Finished(need workspace.Ref) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, user := range n.graph.Users(need) {
		if _, waits := n.waiting[user]; waits && n.check(user, func(workspace.Ref, error) error { return nil }) == nil {
			n.Wake(user)
		}
	}
}

// Needed reports whether anything has declared the need.
func (n *Graph) Needed(need workspace.Ref) bool { return n.graph.Needed(need) }

// Token returns what a token Secret is to hold, if it is needed.
func (n *Graph) Token(secret workspace.Ref) translate.Token {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.tokens[secret]
}

// Wake queues an object for its controller.
func (n *Graph) Wake(ref workspace.Ref) {
	if q := n.QueueOf(ref); q != nil {
		q.Add(ref)
	}
}

// WakeUsers queues all that need an object.
func (n *Graph) WakeUsers(need workspace.Ref) {
	for _, user := range n.graph.Users(need) {
		n.Wake(user)
	}
}

// AccountChanged is told of each change to an upstream ServiceAccount. Workloads need those, but no controller makes them.
func (n *Graph) AccountChanged(c watch.Change) {
	n.WakeUsers(workspace.Ref{Resource: workspace.ServiceAccounts.Resource, Namespace: c.Latest().Namespace, Name: c.Latest().Name})
}

package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// The reasons of the Warning Events.
const (
	reasonInvalid       = "InvalidObject"
	reasonRefused       = "RefusedByCluster"
	reasonConflict      = "NameTaken"
	reasonContested     = "FieldContested"
	reasonWaiting       = "WaitingForDependency"
	reasonHeld          = "HeldByOtherCluster"
	reasonRetained      = "DataRetained"
	reasonUnschedulable = "TargetUnschedulable"
	reasonWebhook       = "WebhookUnreachable"
	reasonLimit         = "NamespaceLimit"
	reasonStopped       = "AlreadyStarted"
	reasonFailed        = "SyncFailed"
)

const (
	firstRetry = 50 * time.Millisecond
	// longestRefusalRetry is how long it takes at most to notice that a cluster allows what it refused.
	longestRefusalRetry = 30 * time.Second
	// patience is how long an object must have failed before anyone is told. Most causes pass sooner.
	patience = time.Second
	// eventRefresh repeats an Event before the server forgets it, which it does after an hour.
	eventRefresh = 30 * time.Minute
	messageLimit = 1000
)

// errStale says that a cache was behind. The pass is repeated, and nobody is told.
var errStale = errors.New("a cache is behind")

// blockage is a cause that the object's owner can understand, and mostly remove.
type blockage struct {
	error
	reason string
	retry  time.Duration // zero for the usual back-off
}

func blocked(reason, format string, args ...any) blockage {
	return blockage{error: fmt.Errorf(format, args...), reason: reason}
}

// denied reports whether a server answered that the agent, or what it asked for, is not known there.
func denied(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}

// failures are the keys whose last pass failed.
type failures struct {
	mu   sync.Mutex
	byID map[key]failure
}

type failure struct {
	attempts        int
	since, told     time.Time
	reason, message string // as last told
}

func (f *failures) get(k key) (failure, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, ok := f.byID[k]
	return found, ok
}

func (f *failures) set(k key, value failure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID = map[key]failure{}
	}
	if f.byID[k] = value; value.attempts == 0 {
		delete(f.byID, k)
	}
}

// list returns the objects whose owners have been told, sorted.
func (f *failures) list() []api.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list []api.Failure
	for k, v := range f.byID {
		if v.reason != "" {
			list = append(list, api.Failure{Resource: k.resource, Namespace: k.namespace, Name: k.name, Reason: v.reason, Message: v.message})
		}
	}
	slices.SortFunc(list, func(a, b api.Failure) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// conclude ends a pass: it schedules the retry of a failure, and tells of one that lasts.
func (s *session) conclude(k key, err error) {
	f, failed := s.failures.get(k)
	if err == nil {
		if failed {
			s.failures.set(k, failure{})
		}
		if f.reason != "" {
			s.log.Info("In sync again", "resource", k.resource, "object", klog.KRef(k.namespace, k.name))
			s.report.ring()
		}
		return
	}
	s.log.V(2).Info("Will retry", "resource", k.resource, "object", klog.KRef(k.namespace, k.name), "cause", err)
	if !failed {
		f.since = time.Now()
	}
	f.attempts++
	var cause blockage
	isBlocked := errors.As(err, &cause)
	stale := !isBlocked && (errors.Is(err, errStale) || apierrors.IsConflict(err))
	switch {
	case connect.Transient(err):
		s.agent.metrics.Failed("ServerUnavailable")
	case !stale:
		s.agent.metrics.Failed(cmp.Or(cause.reason, reasonFailed))
	}
	longest := longestRefusalRetry
	if stale || connect.Transient(err) || k.resource == apiWork || cause.reason == reasonWaiting {
		longest = longestRetry
	}
	s.queue.AddAfter(k, cmp.Or(cause.retry, wait.Jitter(min(firstRetry<<min(f.attempts-1, 10), longest), 0.2)))

	switch {
	case stale, time.Since(f.since) < patience && cause.retry == 0:
	case k.resource == apiWork || k.resource == sweepWork || k.resource == eventWork:
		s.notices.Post(err)
	default:
		f = s.tell(k, f, cmp.Or(cause.reason, reasonFailed), err)
	}
	s.failures.set(k, f)
}

func (s *session) tell(k key, f failure, reason string, err error) failure {
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	if len(message) > messageLimit {
		// The cluster quotes a whole value in the middle, and gives the cause at the end.
		message = strings.ToValidUTF8(message[:messageLimit/2]+" ... "+message[len(message)-messageLimit/2:], "")
	}
	if message != f.message {
		f.reason, f.message, f.told = reason, message, time.Time{}
		s.report.ring()
		// A server's trouble is logged once, not for each object that meets it.
		if !connect.Transient(err) {
			s.log.Info("Not in sync", "resource", k.resource, "object", klog.KRef(k.namespace, k.name), "reason", reason, "cause", message)
		}
	}
	if time.Since(f.told) > eventRefresh {
		ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
		defer cancel()
		if s.warn(ctx, k, reason, message) == nil {
			f.told = time.Now()
		}
	}
	return f
}

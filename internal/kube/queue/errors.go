package queue

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// The errors of which nobody is told. So is watch.ErrNotListed, which Queue.Resume ends.
var (
	// ErrStale says that a cache was behind. The reconcile is soon repeated.
	ErrStale = errors.New("a cache is behind")
	// ErrWaiting says that the reconcile has asked for something, and will be woken.
	ErrWaiting = errors.New("waiting to be woken")
)

// Problem is a cause that an object's owner can understand, and mostly remove.
type Problem struct {
	Err    error
	Reason string
	// RetryAfter replaces the back-off, and has the problem reported at once.
	RetryAfter time.Duration
	// Patience replaces the time for which it must last before it is reported.
	Patience time.Duration
}

// Problemf returns a Problem whose message is formatted as by fmt.Errorf.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Err: fmt.Errorf(format, args...), Reason: reason}
}

func (p *Problem) Error() string { return p.Err.Error() }
func (p *Problem) Unwrap() error { return p.Err }

// Quiet reports whether an error is a part of normal work.
func Quiet(err error) bool {
	_, problem := errors.AsType[*Problem](err)
	return !problem && (waiting(err) || errors.Is(err, ErrStale) || apierrors.IsConflict(err))
}

func waiting(err error) bool { return errors.Is(err, ErrWaiting) || errors.Is(err, watch.ErrNotListed) }

// Worst returns the first error that is not quiet, or else the one that is retried soonest.
func Worst(errs ...error) (worst error) {
	for _, err := range errs {
		if err != nil && !Quiet(err) {
			return err
		} else if worst == nil || err != nil && waiting(worst) {
			worst = err
		}
	}
	return worst
}

const (
	firstRetry = 50 * time.Millisecond
	// ServerRetry bounds the time that it takes to notice that a server is back.
	ServerRetry = 3 * time.Second
	// refusalRetry bounds the time that it takes to notice that a server allows what it refused.
	refusalRetry = 30 * time.Second
	// patience is how long a key must have failed before that is reported. Most causes pass sooner.
	patience = time.Second
)

// failures counts a key's failures in a row.
type failures struct {
	attempts int
	since    time.Time // of the first that was not quiet
}

// add returns when to try again, and whether the failure has lasted long enough to be reported.
func (f *failures) add(err error, longest time.Duration) (retry time.Duration, lasting bool) {
	problem, isProblem := errors.AsType[*Problem](err)
	switch {
	case isProblem:
	case waiting(err):
		return refusalRetry, false // in case the waking gets lost
	case Quiet(err) || connect.Transient(err):
		longest = ServerRetry
	}
	retry = wait.Jitter(min(firstRetry<<min(f.attempts, 10), longest), 0.2)
	if f.attempts++; Quiet(err) {
		return retry, false
	}
	if f.since.IsZero() {
		f.since = time.Now()
	}
	switch {
	case isProblem && problem.RetryAfter > 0:
		return problem.RetryAfter, true
	case isProblem && problem.Patience > 0:
		return retry, time.Since(f.since) >= problem.Patience
	}
	return retry, time.Since(f.since) >= patience
}

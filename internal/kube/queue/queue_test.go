package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// rig is a queue with one worker. The clock is synctest's.
type rig struct {
	*Queue[string, int]
	stop func() time.Duration

	mu       sync.Mutex
	calls    []string
	reported []string
}

func start(t *testing.T, reconcile func(r *rig, key string, turn *Turn[int]) error) *rig {
	r := &rig{}
	r.Queue = New(Config[string, int]{
		Reconcile: func(_ context.Context, key string, turn *Turn[int]) error {
			r.note(&r.calls, key)
			return reconcile(r, key, turn)
		},
		Report: func(key string, result Result) {
			if problem, _ := errors.AsType[*Problem](result.Err); result.Lasting {
				r.note(&r.reported, key+" "+problem.Reason)
			}
		},
	})
	ctx, cancel := context.WithCancel(klog.NewContext(t.Context(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() time.Duration {
		began := time.Now()
		cancel()
		running.Wait()
		return time.Since(began)
	}
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) note(list *[]string, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, text)
}

// after returns the calls and the distinct reports when some time has passed.
func (r *rig) after(pause time.Duration) (calls, reported []string) {
	time.Sleep(pause)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls), slices.Compact(slices.Clone(r.reported))
}

func TestWhatBringsAKeyBack(t *testing.T) {
	refused := Problemf("Refused", "no")
	for name, c := range map[string]struct {
		first        func(*rig, *Turn[int]) error
		calls, after int
	}{
		"nothing":      {func(*rig, *Turn[int]) error { return nil }, 1, 1},
		"being added":  {func(r *rig, _ *Turn[int]) error { r.Add("k"); r.Add("k"); return nil }, 2, 2},
		"its own echo": {func(r *rig, t *Turn[int]) error { r.Changed("k", "7"); t.Accounted("7"); return nil }, 1, 1},
		"a change beside that": {func(r *rig, t *Turn[int]) error {
			r.Changed("k", "7")
			r.Changed("k", "8")
			t.Accounted("7")
			return nil
		}, 2, 2},
		"its own wish":      {func(_ *rig, t *Turn[int]) error { t.After(time.Hour); t.After(time.Second); return nil }, 1, 2},
		"a failure":         {func(*rig, *Turn[int]) error { return refused }, 1, 2},
		"a stale cache":     {func(*rig, *Turn[int]) error { return ErrStale }, 1, 2},
		"waiting":           {func(r *rig, _ *Turn[int]) error { r.Resume(); return ErrWaiting }, 1, 1},
		"an unlisted cache": {func(*rig, *Turn[int]) error { return watch.ErrNotListed }, 1, 1},
		"a list meanwhile":  {func(r *rig, _ *Turn[int]) error { r.Resume(); return watch.ErrNotListed }, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, func(r *rig, _ string, turn *Turn[int]) error {
					if turn.Memo++; turn.Memo > 1 {
						return nil
					}
					return c.first(r, turn)
				})
				r.Add("k")
				now, _ := r.after(0)
				later, reported := r.after(10 * time.Second)
				if len(now) != c.calls || len(later) != c.after || len(reported) > 0 {
					t.Errorf("%d calls at once and %d later, want %d and %d; reported %q", len(now), len(later), c.calls, c.after, reported)
				}
			})
		})
	}
}

func TestOnlyAFailureThatLastsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := map[string]error{
			"stale": ErrStale, "waiting": ErrWaiting, "refused": fmt.Errorf("wrapped: %w", Problemf("Refused", "no")),
			"lagging": &Problem{Err: errors.New("not yet"), Reason: "Lag", Patience: time.Minute},
		}
		r := start(t, func(_ *rig, key string, _ *Turn[int]) error { return errs[key] })
		for key := range errs {
			r.Add(key)
		}
		if _, reported := r.after(900 * time.Millisecond); len(reported) > 0 {
			t.Errorf("at first, reported %q", reported)
		}
		if calls, reported := r.after(50 * time.Second); !slices.Equal(reported, []string{"refused Refused"}) || len(calls) > 60 {
			t.Errorf("later, reported %q in %d calls", reported, len(calls))
		}
		if _, reported := r.after(time.Minute); !slices.Contains(reported, "lagging Lag") {
			t.Errorf("at last, reported %q", reported)
		}
	})
}

func TestPanicOrHangCostsOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		r := start(t, func(_ *rig, key string, _ *Turn[int]) error {
			switch key {
			case "panics":
				panic("oops")
			case "hangs", "hangs too":
				<-release
			}
			return nil
		})
		for _, key := range []string{"panics", "hangs", "sound"} {
			r.Add(key)
		}
		r.after(time.Second)
		r.Add("hangs")
		calls, reported := r.after(Timeout + grace)
		if want := []string{"panics", "hangs", "sound", "panics"}; !slices.Equal(calls, want) {
			t.Errorf("the calls are %q, want %q", calls, want)
		}
		if !slices.Contains(reported, "panics "+ReasonInternal) || !slices.Contains(reported, "hangs "+ReasonInternal) {
			t.Errorf("reported %q", reported)
		}
		r.Add("hangs too")
		r.after(0)
		if took := r.stop(); took != grace {
			t.Errorf("stopping took %s", took)
		}
	})
}

func TestOutcomeOfAKeyThatNeverRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(r *rig, key string, _ *Turn[int]) error {
			time.Sleep(time.Second)
			r.Add(key)
			return nil
		})
		r.Add("k")
		r.after(time.Second / 2)
		asked := time.Now()
		for _, want := range []error{ErrWaiting, ErrWaiting, nil} {
			if got := r.Outcome("k", asked); !errors.Is(got, want) {
				t.Errorf("after %s: got %v, want %v", time.Since(asked), got, want)
			}
			r.after(time.Second)
		}
	})
}

func TestMemoOutlastsARestUntilItIsZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var found []int
		r := start(t, func(_ *rig, _ string, turn *Turn[int]) error {
			found = append(found, turn.Memo)
			turn.Memo = (turn.Memo + 1) % 3
			return nil
		})
		for range 6 {
			r.Add("k")
			r.after(time.Hour)
		}
		if want := []int{0, 1, 2, 0, 1, 2}; !slices.Equal(found, want) {
			t.Errorf("the reconciles found the memos %v, want %v", found, want)
		}
		if len(r.entries)+len(r.resting) > 0 {
			t.Errorf("a key at rest with no memo is kept: %v, %v", r.entries, r.resting)
		}
	})
}

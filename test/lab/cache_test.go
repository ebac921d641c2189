package lab

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCachedFillsOnceAndForgetsAFailure(t *testing.T) {
	t.Setenv("LAB_CACHE", t.TempDir())
	broken := errors.New("broken")
	_, err := Cached("tool", func(dir string) error {
		return errors.Join(broken, os.WriteFile(filepath.Join(dir, "half"), nil, 0o600))
	})
	if !errors.Is(err, broken) {
		t.Fatalf("the error is %v, want %v", err, broken)
	}

	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			dir, err := Cached("tool", func(string) error {
				fills.Add(1)
				return nil
			})
			if _, missing := os.Stat(filepath.Join(dir, "half")); err != nil || missing == nil {
				t.Errorf("want a folder without the failed attempt's file; the error is %v", err)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("the folder was filled %d times, want once", fills.Load())
	}
}

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Cached returns a folder of the cache, and first has fill make its contents unless an earlier call, by any
// process, has succeeded. The name must change whenever the contents would.
func Cached(name string, fill func(dir string) error) (string, error) {
	root, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	held, err := lock(dir+".lock", "another lab to install "+name)
	if err != nil {
		return "", err
	}
	defer held.Close()

	// A conda environment cannot be moved, so a marker stands in for the usual rename.
	marker := filepath.Join(dir, ".complete")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", err
	}
	say("installing %s into %s; this happens once and can take minutes", name, root)
	defer reportProgress("installing " + name)()
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

func cacheDir() (string, error) {
	dir := os.Getenv("LAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set LAB_CACHE", err)
		}
		dir = filepath.Join(base, "kcp-syncer")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// lock takes a lock that lasts until the file is closed or the process dies.
func lock(path, waitingFor string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	defer reportProgress("waiting for " + waitingFor)()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		f.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return f, nil
}

// reportProgress prints a line now and then until stop is called.
func reportProgress(activity string) (stop func()) {
	start, done := time.Now(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(15 * time.Second):
				say("still %s (%s)", activity, time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { close(done) }
}

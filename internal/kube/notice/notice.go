// Package notice logs a fault once, however many watches and retries run into it.
package notice

import (
	"maps"
	"sync"
	"time"

	"k8s.io/klog/v2"
)

// reminder is how long a fault that goes on stays unmentioned.
const reminder = 10 * time.Minute

// Board remembers what it has logged. It is safe for concurrent use.
type Board struct {
	log klog.Logger

	mu   sync.Mutex
	said map[string]time.Time
}

// New returns a Board that writes to the logger.
func New(log klog.Logger) *Board { return &Board{log: log, said: map[string]time.Time{}} }

// Post logs the error, unless it did so lately.
func (b *Board) Post(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.said, func(_ string, at time.Time) bool { return time.Since(at) > reminder })
	if _, said := b.said[err.Error()]; !said {
		b.said[err.Error()] = time.Now()
		b.log.WithCallDepth(1).Error(err, "Waiting")
	}
}

// Clear says that all is well again, if it was not.
func (b *Board) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.said) > 0 {
		clear(b.said)
		b.log.WithCallDepth(1).Info("Recovered")
	}
}

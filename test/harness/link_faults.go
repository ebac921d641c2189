package harness

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Fault is a way in which a Link fails.
type Fault string

// The faults.
const (
	Healthy Fault = "healthy"
	// Down closes every connection, open or new.
	Down Fault = "down"
	// Silent drops the bytes of every connection, open or new. These stay open and dead when the fault has ended.
	Silent Fault = "silent"
	// Throttling answers each new request with 429.
	Throttling Fault = "throttling"
	// Slow delays each new request.
	Slow Fault = "slow"
	// Hanging holds each new request until the fault ends, and still answers pings.
	Hanging Fault = "hanging"
)

const slowness = 300 * time.Millisecond

// Set ends the present fault and begins another.
func (l *Link) Set(fault Fault) {
	l.wire.begin(fault)
	if fault == Down {
		l.Cut()
	}
}

// Cut closes the connections that are open now.
func (l *Link) Cut() {
	l.wire.mu.Lock()
	defer l.wire.mu.Unlock()
	for _, c := range l.wire.conns {
		_ = c.Close() // Most are closed already.
	}
	l.wire.conns = nil
}

// AwaitVictims waits until so many new connections or requests have run into the present fault.
func (l *Link) AwaitVictims(t *testing.T, count int64) {
	t.Helper()
	s := l.wire.spell.Load()
	Eventually(t, fmt.Sprintf("the link, which is %s, has been tried %d times", s.fault, count), func() error {
		if got := s.victims.Load(); got < count {
			return fmt.Errorf("it has been tried %d times", got)
		}
		return nil
	})
}

// spell is the time for which one fault lasts.
type spell struct {
	fault   Fault
	victims atomic.Int64
	over    chan struct{}
}

// admit reports whether a request may go on to the server.
func (s *spell) admit(w http.ResponseWriter, r *http.Request) bool {
	var delay <-chan time.Time
	switch s.fault {
	case Healthy, Down, Silent:
		return true
	case Throttling:
		s.victims.Add(1)
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		return false
	case Slow:
		delay = time.After(slowness)
	case Hanging:
	}
	s.victims.Add(1)
	select {
	case <-delay:
	case <-s.over:
	case <-r.Context().Done():
		return false
	}
	return true
}

// wire is a listener that carries out the faults that act on connections.
type wire struct {
	net.Listener
	spell atomic.Pointer[spell]

	mu    sync.Mutex
	conns []*mutableConn
}

func newWire(listener net.Listener) *wire {
	w := &wire{Listener: listener}
	w.spell.Store(&spell{fault: Healthy, over: make(chan struct{})})
	return w
}

func (w *wire) begin(fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.spell.Swap(&spell{fault: fault, over: make(chan struct{})}).over)
	if fault == Silent {
		for _, c := range w.conns {
			c.muted.Store(true)
		}
	}
}

func (w *wire) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c, s := &mutableConn{Conn: conn}, w.spell.Load()
	w.conns = append(w.conns, c)
	if s.fault == Down || s.fault == Silent {
		s.victims.Add(1)
		c.muted.Store(true)
	}
	if s.fault == Down {
		_ = c.Close() // The server finds out when it reads.
	}
	return c, nil
}

// mutableConn drops all bytes in both directions once it is muted.
type mutableConn struct {
	net.Conn
	muted atomic.Bool
}

func (c *mutableConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.muted.Load() {
			return n, err
		}
	}
}

func (c *mutableConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

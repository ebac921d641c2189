package tunnel

import (
	"io"
	"net"
	"net/http"
	"sync"
)

// cork makes one write of each WebSocket message. The library's client would make one of every 4 KiB, and so
// a TLS record and a system call. It is the transport of one dial, and then the connection that the dial got.
type cork struct {
	transport http.RoundTripper
	io.ReadWriteCloser

	mu      sync.Mutex
	holding bool
	held    []byte
}

func (c *cork) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if upgraded, ok := answer.Body.(io.ReadWriteCloser); ok {
		c.ReadWriteCloser, answer.Body = upgraded, c
	}
	return answer, nil
}

func (c *cork) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.holding {
		return c.ReadWriteCloser.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *cork) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
}

func (c *cork) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.ReadWriteCloser.Write(c.held)
	c.holding, c.held = false, c.held[:0]
	return err
}

// corked is a WebSocket whose connection is the cork. It has one writer, the multiplexer.
type corked struct {
	net.Conn
	cork *cork
}

func (c corked) Write(p []byte) (int, error) {
	c.cork.hold()
	n, err := c.Conn.Write(p)
	if released := c.cork.release(); err == nil {
		err = released
	}
	return n, err
}

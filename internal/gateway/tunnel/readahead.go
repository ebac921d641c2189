package tunnel

import (
	"bytes"
	"io"
	"sync"
)

// ReadAhead returns a body whose every Read gives all that has arrived since the last. A kubelet sends each
// line of a log by itself, and each piece costs several frames and system calls on its way through a tunnel.
// Nothing is held back, and little more than one buffer is read ahead of a reader that stalls.
func ReadAhead(body io.ReadCloser) io.ReadCloser {
	r := &readAhead{body: body}
	r.changed.L = &r.mu
	go r.fill()
	return r
}

type readAhead struct {
	body io.ReadCloser

	mu      sync.Mutex
	changed sync.Cond
	pending bytes.Buffer
	err     error // ends fill, and is returned after all that is pending
}

func (r *readAhead) fill() {
	piece := make([]byte, 32<<10)
	for more := true; more; {
		n, err := r.body.Read(piece)
		r.mu.Lock()
		if r.pending.Write(piece[:n]); r.err == nil {
			r.err = err
		}
		r.changed.Broadcast()
		for r.pending.Len() >= bufferSize && r.err == nil {
			r.changed.Wait()
		}
		more = r.err == nil
		r.mu.Unlock()
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.pending.Len() == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.changed.Wait()
	}
	r.changed.Broadcast()
	return r.pending.Read(p)
}

func (r *readAhead) Close() error {
	r.mu.Lock()
	r.err = io.ErrClosedPipe
	r.changed.Broadcast()
	r.mu.Unlock()
	return r.body.Close()
}

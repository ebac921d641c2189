package gateway

import (
	"net/http"
	"strconv"
	"time"
)

// watchedAnswer cuts its reader off when that has stalled. Only the time in a write counts, so a quiet watch lives on.
type watchedAnswer struct {
	http.ResponseWriter
	limits    limits
	behind    *allowances
	workspace string
	// refused is called when the answer turns out to be no success.
	refused func()

	// free says that the answer is small or a refusal. A stranger can get those, so they count against no workspace.
	free bool
}

// smallAnswer is the most for which a server in Go gives the length unasked.
const smallAnswer = 4 << 10

func (w *watchedAnswer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watchedAnswer) WriteHeader(code int) {
	if code >= http.StatusMultipleChoices {
		w.refused()
	}
	w.free = code >= http.StatusMultipleChoices || isSmall(w.Header())
	w.ResponseWriter.WriteHeader(code)
}

func isSmall(header http.Header) bool {
	length, err := strconv.Atoi(header.Get("Content-Length"))
	return err == nil && length <= smallAnswer
}

func (w *watchedAnswer) Write(p []byte) (int, error) {
	defer w.watch()()
	return w.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (w *watchedAnswer) FlushError() error {
	defer w.watch()()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// watch covers one write. Once its result has returned, nothing more is done to the answer.
func (w *watchedAnswer) watch() (written func()) {
	done, left := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(w.limits.behindAfter, func() {
		defer close(left)
		if !w.catchesUp(done) {
			_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Unix(1, 0)) // Both of the server's protocols can.
		}
	})
	return func() {
		if !timer.Stop() {
			close(done)
			<-left
		}
	}
}

// catchesUp waits for a reader that is behind, if its workspace may have one more of those.
func (w *watchedAnswer) catchesUp(done <-chan struct{}) bool {
	if !w.free {
		if !w.behind.take(w.workspace) {
			return false
		}
		defer w.behind.give(w.workspace)
	}
	select {
	case <-done:
		return true
	case <-time.After(w.limits.stalledAfter - w.limits.behindAfter):
		return false
	}
}

package pace

import "sync"

// Shares divides a limit among owners that are not known beforehand. An owner gets one more only while it has
// fewer than are free, so alone it can have half, and each later one half of what is left.
type Shares[O comparable] struct {
	mu   sync.Mutex
	free int
	held map[O]int
}

// NewShares returns Shares of which none is taken.
func NewShares[O comparable](limit int) *Shares[O] { return &Shares[O]{free: limit, held: map[O]int{}} }

// Take reports whether the owner gets one more. If so, Give must follow.
func (s *Shares[O]) Take(owner O) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[owner] >= s.free {
		return false
	}
	s.held[owner]++
	s.free--
	return true
}

// Held returns how many an owner has.
func (s *Shares[O]) Held(owner O) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[owner]
}

// Give returns one.
func (s *Shares[O]) Give(owner O) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[owner]--; s.held[owner] == 0 {
		delete(s.held, owner)
	}
	s.free++
}

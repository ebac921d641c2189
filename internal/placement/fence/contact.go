package fence

import "time"

const (
	// lostAfter is the silence from which an agent looks for fenced copies. It is a little less than any may run.
	lostAfter = 70 * time.Second
	// startGrace is how long an agent that starts may take to be heard. It cannot know when its forerunner last was.
	startGrace = 20 * time.Second
)

// Contact says when kcp last heard an agent.
type Contact struct {
	Started time.Time
	// Heard has, by origin, when the last heartbeat was sent that kcp took.
	Heard map[string]time.Time
	// Incomplete says that some workspace has not answered since the start.
	Incomplete bool
}

// LostBetween reports whether any workspace came to count as lost in that time.
func (c Contact) LostBetween(from, to time.Time) bool {
	within := func(t time.Time) bool { return t.After(from) && !t.After(to) }
	for _, heard := range c.Heard {
		if within(heard.Add(lostAfter)) {
			return true
		}
	}
	return (c.Incomplete || len(c.Heard) == 0) && within(c.Started.Add(startGrace))
}

// Deadline returns when a copy must stop that may run for so long unheard, and whether its workspace is lost at all.
func (c Contact) Deadline(origin string, after time.Duration, now time.Time) (_ time.Time, lost bool) {
	heard, known := c.Heard[origin]
	switch {
	case after <= 0:
		return time.Time{}, false
	case !known:
		return c.Started.Add(startGrace), true
	}
	return heard.Add(after), now.Sub(heard) >= lostAfter
}

// HeardAtStart returns what counts as the last contact for an agent that has just read its SyncTarget: the heartbeat on
// that, but recent enough to leave it time for one of its own.
func HeardAtStart(heartbeat, now time.Time) time.Time {
	return now.Add(-min(max(now.Sub(heartbeat), 0), lostAfter-startGrace))
}

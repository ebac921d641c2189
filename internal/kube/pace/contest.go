package pace

import "time"

const (
	freeRepairs  = 5
	truce        = time.Minute
	longestPause = 5 * time.Minute
)

// Contest counts the repairs of one object. The zero Contest has seen none.
type Contest struct {
	repairs int
	last    time.Time
}

// Repair returns how long the next repair must wait. If that is zero, the repair is counted as made.
func (c *Contest) Repair(now time.Time) time.Duration {
	var pause time.Duration
	if c.repairs >= freeRepairs {
		pause = min(2*time.Second<<min(c.repairs-freeRepairs, 10), longestPause)
	}
	since := now.Sub(c.last)
	if since < pause {
		return pause - since
	}
	if since > pause+truce {
		c.repairs = 0
	}
	c.repairs, c.last = c.repairs+1, now
	return 0
}

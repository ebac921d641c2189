package placement

import (
	"encoding/json"
	"fmt"
)

// Rollout is the content of the annotation api.AnnotationRollout.
type Rollout struct {
	// Revision is the state of the unit that is being rolled out.
	Revision string `json:"revision"`
	// Stage is the latest that may apply it, and Stages is the last that has a cluster. They count from 1.
	Stage  int `json:"stage,omitempty"`
	Stages int `json:"stages,omitempty"`
	// Done says that every cluster may apply it, and Halted that no further one ever will.
	Done   bool `json:"done,omitempty"`
	Halted bool `json:"halted,omitempty"`
	// Message says what the next stage waits for, or what has failed.
	Message string `json:"message,omitempty"`
	// Passed has digests of the last few revisions that were Done, the latest first. A return to one of them needs no stages.
	Passed []string `json:"passed,omitempty"`
}

// ParseRollout takes a text that it cannot read for the zero Rollout.
func ParseRollout(text string) Rollout { return parseJSON[Rollout](text) }

// Recorded reports whether it says anything.
func (r Rollout) Recorded() bool { return r.Stage != 0 || r.Done }

func (r Rollout) String() string {
	if !r.Recorded() {
		return ""
	}
	text, _ := json.Marshal(r) // They are plain values.
	return string(text)
}

// Unfinished reports whether some clusters wait.
func (r Rollout) Unfinished() bool { return r.Stage > 0 && !r.Done }

// Explain words an unfinished rollout.
func (r Rollout) Explain() string {
	if r.Halted {
		return fmt.Sprintf("halted at stage %d of %d: %s", r.Stage, r.Stages, r.Message)
	}
	return fmt.Sprintf("at stage %d of %d: %s", r.Stage, r.Stages, r.Message)
}

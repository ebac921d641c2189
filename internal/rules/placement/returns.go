package placement

import "slices"

// Return is a move that has failed. The unit goes back, and stays.
type Return struct {
	// From is the cluster in which the unit has failed, and To the one that had it before.
	From string `json:"from"`
	To   string `json:"to"`
	// Cause says what was not ready.
	Cause string `json:"cause"`
}

// Returns are the content of the annotation api.AnnotationReturned. They have at most one Return to each cluster.
type Returns []Return

// ParseReturns takes a text that it cannot read for none.
func ParseReturns(text string) Returns { return parseJSON[Returns](text) }

func (r Returns) String() string { return listText(r) }

// To returns the Return to a cluster, if there is one.
func (r Returns) To(cluster string) (_ Return, found bool) {
	if i := slices.IndexFunc(r, func(back Return) bool { return back.To == cluster }); i >= 0 {
		return r[i], true
	}
	return Return{}, false
}

// redirect returns the label that stands for a target label. It names the old cluster if the move to that target has failed.
func (r Returns) redirect(target string) Label {
	for _, back := range r {
		if back.From == target && target != "" && back.To != "" {
			return Label{Target: back.To, Set: true, Instead: target}
		}
	}
	return On(target)
}

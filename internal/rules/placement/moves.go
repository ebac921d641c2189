package placement

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Phase is how far a Move has come.
type Phase string

// The phases, in their order.
const (
	// Asked is written by the cluster that is to leave, once nothing pins the unit there.
	Asked Phase = "Asked"
	// Accepted is the answer of the cluster that is to take the unit. It shows that an agent runs there.
	Accepted Phase = "Accepted"
	// Started is written by the cluster that leaves, before it stops anything.
	Started Phase = "Started"
	// Ready is written by the new cluster once the unit is as ready there as it was in the old one. Only a move with a Baseline has it.
	Ready Phase = "Ready"
)

// Move is the stored state of one cluster's handing a unit over to another.
type Move struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Phase Phase  `json:"phase"`
	// Since is when From asked, or started, by From's clock.
	Since time.Time `json:"since"`
	// LetGo is when From first held nothing of the unit, if To had not taken all of it by then.
	LetGo time.Time `json:"letGo,omitzero"`
	// Resources are those of the unit's objects. To cannot see objects of a resource that it does not sync.
	Resources []string `json:"resources,omitempty"`
	// Refusal says why To does not accept. It completes "the cluster ...".
	Refusal string `json:"refusal,omitempty"`
	// Baseline has, by a digest of its name, how much of each object was ready when the move started. It omits those of which nothing was.
	Baseline map[string]int64 `json:"baseline,omitempty"`
	// Overlap says that From keeps the unit running, and that the chosen clusters need not wait for it.
	Overlap bool `json:"overlap,omitempty"`
	// Joined says that To did not have the unit before, and Split that From had only a share of the replicas.
	Joined bool `json:"joined,omitempty"`
	Split  bool `json:"split,omitempty"`
}

// UnderWay reports whether the move has started.
func (m Move) UnderWay() bool { return m.Phase == Started || m.Phase == Ready }

// OnTrial reports whether To has yet to show that the unit works there.
func (m Move) OnTrial() bool { return m.Phase == Started && len(m.Baseline) > 0 }

// Moves are the content of the annotation api.AnnotationMoves. They have at most one Move from each cluster.
type Moves []Move

// ParseMoves takes a text that it cannot read for no moves, since users can write the annotation too.
func ParseMoves(text string) Moves { return parseJSON[Moves](text) }

func (m Moves) String() string { return listText(m) }

func parseJSON[T any](text string) (parsed T) {
	if text == "" || json.Unmarshal([]byte(text), &parsed) != nil {
		return *new(T)
	}
	return parsed
}

func listText[S ~[]T, T any](list S) string {
	if len(list) == 0 {
		return ""
	}
	text, _ := json.Marshal([]T(list)) // They are plain values.
	return string(text)
}

// From returns the move from a cluster, or the zero Move.
func (m Moves) From(cluster string) Move {
	if i := slices.IndexFunc(m, func(move Move) bool { return move.From == cluster }); i >= 0 {
		return m[i]
	}
	return Move{}
}

// Without returns the moves other than the one from a cluster.
func (m Moves) Without(cluster string) Moves {
	return slices.DeleteFunc(slices.Clone(m), func(move Move) bool { return move.From == cluster })
}

// With returns the moves with one in the place of any other from its cluster.
func (m Moves) With(move Move) Moves {
	moves := append(m.Without(move.From), move)
	slices.SortFunc(moves, func(a, b Move) int { return cmp.Compare(a.From, b.From) })
	return moves
}

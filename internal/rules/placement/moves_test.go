package placement

import "testing"

// Agents of different releases share this text.
func TestMovesReadAsTheyAreStored(t *testing.T) {
	const stored = `[{"from":"east","to":"west","phase":"Asked","since":"2026-01-02T03:04:05Z","resources":["jobs.batch"],"refusal":"is paused"}]`
	moves := ParseMoves(stored)
	if move := moves.From("east"); move.To != "west" || move.Phase != Asked || moves.String() != stored {
		t.Errorf("got %+v", moves)
	}
	if got := moves.With(Move{From: "central"}).With(Move{From: "east", Phase: Started}); len(got) != 2 || got[0].From != "central" || got[1].Phase != Started {
		t.Errorf("got %+v, want one move from each cluster, in the order of their names", got)
	}
	for _, unreadable := range []string{"", "east", "{}", `[{"since": 3}]`} {
		if got := ParseMoves(unreadable).String(); got != "" {
			t.Errorf("%q reads as %s", unreadable, got)
		}
	}
}

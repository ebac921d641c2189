package pace

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLobbyTakesTheWeightiestFirstAndOutlastsOneWhoStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lobby, admitted := NewLobby(1, time.Minute), make(chan string, 4)
		lobby.Enter(t.Context(), 0)
		impatient, giveUp := context.WithCancel(t.Context())
		go func() { lobby.Enter(impatient, 9)() }()
		for _, guest := range []string{"", "first", "later", "a"} {
			go func() {
				defer lobby.Enter(t.Context(), len(guest))()
				admitted <- guest
			}()
			synctest.Wait()
		}
		giveUp()
		if synctest.Wait(); len(admitted) > 0 {
			t.Fatal("a second caller got the one place")
		}
		if got, want := []string{<-admitted, <-admitted, <-admitted, <-admitted}, []string{"first", "later", "a", ""}; !slices.Equal(got, want) {
			t.Errorf("the order is %q, want %q", got, want)
		}
	})
}

package gateway

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnyAgent(t *testing.T) {
	for _, c := range []struct {
		agents string
		want   bool
		asked  int32
		takes  time.Duration
	}{
		{agents: ""},
		{agents: "yes yes no", want: true, asked: 1},
		{agents: "no no no", asked: 3},
		{agents: "no yes", want: true, asked: 2},
		{agents: "hangs yes", want: true, asked: 2, takes: headStart},
		{agents: "no hangs hangs", asked: 3, takes: discoveryPatience},
	} {
		t.Run(c.agents, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), discoveryPatience)
				defer cancel()
				var asked atomic.Int32
				began := time.Now()
				got := anyAgent(ctx, strings.Fields(c.agents), func(ctx context.Context, agent string) bool {
					if asked.Add(1); agent == "hangs" {
						<-ctx.Done()
					}
					return agent == "yes"
				})
				synctest.Wait()
				if took := time.Since(began); got != c.want || asked.Load() != c.asked || took != c.takes {
					t.Errorf("got %t from %d agents after %s, want %t from %d after %s", got, asked.Load(), took, c.want, c.asked, c.takes)
				}
			})
		})
	}
}

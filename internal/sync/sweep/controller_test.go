package sweep

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func TestReconcile(t *testing.T) {
	released := []string{`SyncTarget east {metadata: {annotations: {kcp-syncer.dev/release-orphans: "11"}}}`}
	for name, c := range map[string]struct {
		ct.Case
		orphans   int
		grace     time.Duration
		busy, due bool
	}{
		"after the grace":            {orphans: 10, due: true},
		"within it":                  {orphans: 1, grace: time.Hour},
		"while more may come":        {orphans: 1, busy: true},
		"past the limit":             {orphans: 11},
		"released":                   {Case: ct.Case{Upstream: released}, orphans: 11, due: true},
		"while a resource is unread": {Case: ct.Case{Forbidden: "ingresses"}, orphans: 1},
		"a release is used up": {Case: ct.Case{
			Upstream: released, Writes: []string{`upstream patch synctargets/east {"metadata":{"annotations":{"kcp-syncer.dev/release-orphans":null`},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			w.Target.Client.OnChange(t.Context(), w.Target.Changed)
			w.Options.OrphanGrace.Duration = c.grace
			orphans := NewOrphans(logr.Discard())
			for i := range c.orphans {
				orphans.Set(ct.Ref("pods", fmt.Sprint(i)), true)
			}
			turn := ct.Reconcile(w, Setup(t.Context(), w.Views, w.Reporter, orphans, func(workspace.Ref) {}, func() bool { return c.busy }).Reconcile, struct{}{})
			if due := orphans.TakeDue(ct.Ref("pods", "0")); due != c.due || (turn.Delay() > 0) != (c.orphans > 0) {
				t.Errorf("whether they are due is %t, and it comes back after %s", due, turn.Delay())
			}
		})
	}
}

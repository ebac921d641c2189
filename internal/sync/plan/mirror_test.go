package plan

import (
	"slices"
	"testing"
)

func TestDecideMirror(t *testing.T) {
	ours, stranger := &Child{Descends: true, Shown: true}, &Child{Shown: true, Ownerless: true}
	going := &Child{Descends: true, Shown: true, Deleting: true}
	shown, deleted := &Mirror{Current: true, Held: true}, &Mirror{Current: true, Held: true, Deleting: true}
	for name, c := range map[string]struct {
		facts MirrorFacts
		want  Action
	}{
		"a new child":                 {MirrorFacts{Child: ours}, Show},
		"one of a deleted parent":     {MirrorFacts{Child: ours, Ending: true}, Rest},
		"a stranger":                  {MirrorFacts{Child: stranger}, Rest},
		"the child has gone":          {MirrorFacts{Mirror: shown}, Hide},
		"the child was replaced":      {MirrorFacts{Child: ours, Mirror: &Mirror{Held: true}}, Hide},
		"the child is going":          {MirrorFacts{Child: going, Mirror: shown}, Terminate},
		"both are going":              {MirrorFacts{Child: going, Mirror: deleted}, Show},
		"the mirror was deleted":      {MirrorFacts{Child: ours, Mirror: deleted}, DeleteChild},
		"a released child in a drain": {MirrorFacts{Child: &Child{Descends: true, Shown: true, Released: true}, Mirror: shown, Removing: true}, DeleteChild},
		"an owned child in a drain":   {MirrorFacts{Child: ours, Mirror: shown, Removing: true}, Show},
		"frozen endpoints":            {MirrorFacts{Child: &Child{Descends: true, Shown: true, Frozen: true}}, Expire},
		"with its owner":              {MirrorFacts{Child: ours, Mirror: deleted, Awaited: true}, Show},
		"after its parent":            {MirrorFacts{Child: &Child{Descends: true, Shown: true, Collected: true}, Mirror: deleted}, Show},
		"the last word on its owner":  {MirrorFacts{Mirror: shown, Awaited: true}, Rest},
		"in a pause":                  {MirrorFacts{Child: ours, Mirror: deleted, Paused: true}, Rest},
		"by the agent itself":         {MirrorFacts{Child: ours, Mirror: &Mirror{Current: true, Deleting: true}}, Hide},
		"with another's finalizer":    {MirrorFacts{Child: ours, Mirror: &Mirror{Current: true, Held: true, Deleting: true, Finalizing: true}}, Show},
		"a mirror of a stranger":      {MirrorFacts{Child: &Child{Shown: true}, Mirror: shown}, Hide},
		"one of a stranger's claim":   {MirrorFacts{Child: stranger, Mirror: shown}, Disown},
		"that one was deleted":        {MirrorFacts{Child: stranger, Mirror: deleted}, Hide},
	} {
		if got := DecideMirror(c.facts); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestNoMirrorReachesAStranger(t *testing.T) {
	f := MirrorFacts{Child: &Child{}, Mirror: &Mirror{}}
	vary(slices.Concat(switches(&f), switches(f.Child), switches(f.Mirror)), func() {
		action := DecideMirror(f)
		deleted, drained := f.Mirror.Held && f.Mirror.Deleting && !f.Mirror.Finalizing, f.Child.Released && f.Removing
		ordered := f.Mirror.Current && (deleted || drained) && !f.Paused
		if (action == Show || action == DeleteChild || action == Expire) && !f.Child.Descends || action == DeleteChild && !ordered {
			t.Fatalf("%s for %+v with %+v and %+v", action, f, f.Child, f.Mirror)
		}
	})
}

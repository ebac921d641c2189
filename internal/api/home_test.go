package api

import "testing"

func TestSwitchesWith(t *testing.T) {
	for name, c := range map[string]struct {
		own, want Switches
		home      *Switches
		restored  bool
	}{
		"no home":                            {own: Switches{Paused: true}, want: Switches{Paused: true}},
		"both add up":                        {own: Switches{Paused: true}, home: &Switches{Draining: true}, want: Switches{Paused: true, Draining: true}},
		"a tenant's pause stops no removal":  {own: Switches{Paused: true}, home: &Switches{Removing: true}, want: Switches{Removing: true}},
		"the pause after a restore stops it": {own: Switches{Paused: true}, restored: true, home: &Switches{Removing: true}, want: Switches{Paused: true, Removing: true}},
	} {
		target := SyncTarget{Spec: SyncTargetSpec{Switches: c.own}}
		if c.restored {
			target.Annotations = map[string]string{AnnotationRestorePending: "true"}
		}
		if got := target.SwitchesWith(c.home); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

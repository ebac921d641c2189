package decision

import (
	"math/rand/v2"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func homeWith(switches api.Switches, labels map[string]string) Order {
	return Order{Home: "home", Selected: true, Target: &api.SyncTarget{
		ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: labels}, Spec: api.SyncTargetSpec{Switches: switches, Workspaces: &api.Workspaces{Under: "root:teams"}},
	}}
}

// Whatever the tenant and the operator do in turn, each of the home's switches holds, a second pass changes nothing, and a switch that
// the tenant has turned on by itself outlasts the home's.
func TestImposeKeepsBothWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var home, own api.Switches
		target := &api.SyncTarget{}
		for range 30 {
			i, on := random.IntN(len(home.Each())), random.IntN(2) == 0
			if random.IntN(2) == 0 {
				*home.Each()[i] = on
			} else if *target.Spec.Each()[i] != on {
				*target.Spec.Each()[i], *own.Each()[i] = on, on
			}
			target = Impose(target, homeWith(home, nil))
			for i, got := range target.Spec.Each() {
				if want := *home.Each()[i] || *own.Each()[i]; *got != want {
					t.Fatalf("the home has %+v and the tenant %+v, but the SyncTarget %+v", home, own, target.Spec.Switches)
				}
			}
			if diff := cmp.Diff(target, Impose(target, homeWith(home, nil))); diff != "" {
				t.Fatalf("a second pass changes:\n%s", diff)
			}
		}
	}
}

func TestImposeTakesBackOnlyItsOwnLabels(t *testing.T) {
	target := &api.SyncTarget{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"own": "a", "region": "us"}}}
	first := Impose(target, homeWith(api.Switches{}, map[string]string{"region": "eu", "tier": "gold", "claimed.internal.apis.kcp.io/x": "y"}))
	second := Impose(first, homeWith(api.Switches{}, map[string]string{"region": "eu"}))
	for want, got := range map[string]*api.SyncTarget{"own=a,region=us": target, "own=a,region=eu,tier=gold": first, "own=a,region=eu": second} {
		if labels.Set(got.Labels).String() != want {
			t.Errorf("the labels are %v, want %s", got.Labels, want)
		}
	}
}

func TestUnselectedWorkspaceIsDrainedUntilItMatchesAgain(t *testing.T) {
	order := homeWith(api.Switches{}, nil)
	order.Selected = false
	left := Impose(&api.SyncTarget{}, order)
	back := Impose(left, homeWith(api.Switches{}, nil))
	if !left.Spec.Draining || !left.FromHome().Unselected || back.Spec.Draining || back.FromHome().Unselected {
		t.Errorf("unselected, it is %+v, and selected again %+v", left, back)
	}
}

func TestOnlyTheOperatorEndsThePauseAfterARestore(t *testing.T) {
	for name, c := range map[string]struct {
		resume             time.Time
		homePaused, paused bool
	}{
		"no word":                    {paused: true},
		"the word on an earlier one": {resume: noon.Add(-time.Second), paused: true},
		"the word on this one":       {resume: noon},
		"that, in a paused home":     {resume: noon, homePaused: true, paused: true},
	} {
		// The home's own pause, which onboard would otherwise take back, came first.
		target := Impose(&api.SyncTarget{}, homeWith(api.Switches{Paused: true}, nil))
		target.Annotations[api.AnnotationRestored], target.Annotations[api.AnnotationRestorePending] = noon.Format(time.RFC3339), "true"
		order := homeWith(api.Switches{Paused: c.homePaused}, nil)
		order.Target.Spec.Workspaces.ResumeAfterRestore = metav1.NewTime(c.resume)
		if got := Impose(target, order).Spec.Paused; got != c.paused {
			t.Errorf("%s: paused is %t", name, got)
		}
	}
}

func TestCopyIsTheDefaultOnlyWhereNothingWasLeftUnplaced(t *testing.T) {
	original := &api.Placement{Spec: api.PlacementSpec{Default: true}}
	fresh, held := CopyOf(original, nil, "home", false), CopyOf(original, nil, "home", true)
	agreed, undone := *held, *fresh
	agreed.Spec.Default, undone.Spec.Default = true, false
	for name, c := range map[string]struct {
		have *api.Placement
		want bool
	}{"new": {fresh, true}, "undone by the tenant": {&undone, true}, "taken over": {held, false}, "agreed to": {&agreed, true}} {
		for _, takenOver := range []bool{false, true} {
			if got := CopyOf(original, c.have, "home", takenOver).Spec.Default; got != c.want {
				t.Errorf("%s: the copy's default is %t", name, got)
			}
		}
	}
	existing := &api.SyncTarget{ObjectMeta: metav1.ObjectMeta{UID: "1"}}
	if order := homeWith(api.Switches{}, nil); !TakenOver(Impose(Impose(existing, order), order)) || TakenOver(Impose(&api.SyncTarget{}, order)) {
		t.Error("the record does not tell a SyncTarget that was there from one that onboard made")
	}
}

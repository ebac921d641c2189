//go:build soak

package model

import (
	"testing"
	"time"
)

const (
	choiceSource = "rules/placement/choice.go"
	moveSource   = "rules/placement/move.go"
	siteSource   = "controller/workload/site.go"
)

func TestEachBrokenMoveIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{"only data holds a move back", blockedStopped, mutation(moveSource, "	pin := Pin{PinnedNowhere,", "	return Pin{}\n	pin := Pin{PinnedNowhere,")},
		{"a drain empties the cluster", drainStopped, mutation("controller/target.go", "&& t.moves.Load()", "&& false")},
		{"a drain ends every choice", pinnedLeft, mutation(choiceSource, "own.Draining && own.Removing", "own.Draining")},
		{"a cordon ends a choice", choiceUndone, mutation(choiceSource, "if !own.Draining &&", "if !own.Draining && !own.Unschedulable &&")},
		{"One takes every cluster", chosenTwice, mutation(choiceSource, "!c.single() || len(c.Placed.Members) == 0", "true")},
	}, script{namespaces: 3, operations: 15000, perSecond: 30, calm: true, favoured: []string{"move a namespace", "bind a claim"}}, (*world).play)
}

// Namespaces move seldom here: a bound claim must have rested for inFlight before a move can show these faults.
func TestEachBrokenDataPinIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{"data holds no move back", dataLeft, mutation(moveSource, `data != "" {`, `false {`)},
		{"data keeps only the claims", tornApart, mutation(siteSource, "return move.Pin != placement.Pin{}, err",
			"return move.Pin != placement.Pin{} && (move.Pin.Reason != placement.PinnedByData || o.resource.Role == kinds.Claim), err")},
	}, script{namespaces: 3, operations: 40000, perSecond: 30, calm: true, favoured: []string{"bind a claim"}}, (*world).play)
}

// These faults show only once all has come to rest.
func TestEachBrokenFanOutIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{"Each takes one cluster", notChosen, mutation(choiceSource, "!c.single() || len(c.Placed.Members) == 0", "len(c.Placed.Members) == 0")},
		{"shares are rounded down", sharesWrong, mutation("rules/placement/placed.go", "given < replicas;", "false;")},
	}, script{namespaces: 3, operations: 150, perSecond: 30, calm: true}, func(w *world, s script) {
		w.patience = 30 * time.Second
		for round := 0; round < 10 && !s.enough(); round++ {
			w.play(s)
			for _, f := range w.settle() {
				w.judge.find(f.rule, f.slot, "%s", f.detail)
			}
		}
	})
}

func TestEachBrokenFailoverIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{"nothing fails over", notFailedOver, mutation(choiceSource, "if after == 0 ||", "if true ||")},
		{"a failover does not wait", failedOverEarly, mutation("controller/fleet.go", "c.Silent = min(", "c.Silent = 2 * min(")},
		{"data fails over", dataFailedOver, mutation(choiceSource, `|| c.unit.Data[name] != "" ||`, "||")},
		{"a started Job fails over", runFailedOver, mutation(choiceSource, "c.unit.RunOnce && held ||", "")},
		{"a fence stops nothing", notFenced, mutation("controller/fence/fence.go", "case time.Now().After(deadline):", "case false:")},
		{"a cluster that comes back keeps all", lostCopyStays, mutation(siteSource, "	case !label.Somewhere() ||",
			"	case slices.Contains(label.Placed().Lost, s.target):\n return true, nil\n	case !label.Somewhere() ||")},
	}, script{namespaces: 1, perSecond: 1, calm: true}, (*world).partitionedRound)
}

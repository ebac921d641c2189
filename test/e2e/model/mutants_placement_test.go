//go:build soak

package model

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/mutants"
)

func TestEachBrokenMoveIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{mutants.OnlyDataHoldsAMoveBack, blockedStopped},
		{mutants.DrainEmptiesTheCluster, drainStopped},
		{mutants.DrainEndsEveryChoice, pinnedLeft},
		{mutants.CordonEndsAChoice, choiceUndone},
		{mutants.OneTakesEveryCluster, chosenTwice},
	}, script{namespaces: 3, operations: 15000, perSecond: 30, calm: true, favoured: []string{"move a namespace", "bind a claim"}}, (*world).play)
}

// Namespaces move seldom here: a bound claim must have rested for inFlight before a move can show these faults.
func TestEachBrokenDataPinIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{mutants.DataHoldsNoMoveBack, dataLeft},
		{mutants.DataKeepsOnlyTheClaims, tornApart},
	}, script{namespaces: 3, operations: 40000, perSecond: 30, calm: true, favoured: []string{"bind a claim"}}, (*world).play)
}

// These faults show only once all has come to rest.
func TestEachBrokenFanOutIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{mutants.EachTakesOneCluster, notChosen},
		{mutants.SharesAreRoundedDown, sharesWrong},
	}, script{namespaces: 3, operations: 150, perSecond: 30, calm: true}, func(w *world, s script) {
		for round := 0; round < 10 && !s.enough(); round++ {
			thenAtRest((*world).play)(w, s)
		}
	})
}

func TestEachBrokenFailoverIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{mutants.NothingFailsOver, notFailedOver},
		{mutants.FailoverDoesNotWait, failedOverEarly},
		{mutants.DataFailsOver, dataFailedOver},
		{mutants.StartedJobFailsOver, runFailedOver},
		{mutants.FenceStopsNothing, notFenced},
		{mutants.ClusterThatComesBackKeepsAll, lostCopyStays},
	}, script{namespaces: 1, perSecond: 1, calm: true}, (*world).partitionedRound)
}

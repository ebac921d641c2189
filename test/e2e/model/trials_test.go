//go:build soak

package model

import (
	"slices"

	"github.com/kcp-syncer/syncer/test/mutants"
)

// trials start in this order, so those that mostly wait come first.
var trials = []trial{{
	name: "failover", load: mostlyWaiting, control: true,
	script: script{namespaces: 1, perSecond: 1, calm: true}, round: (*world).partitionedRound,
	mutants: []mutant{
		{mutants.NothingFailsOver, notFailedOver},
		{mutants.ClusterThatComesBackKeepsAll, lostCopyStays},
		{mutants.DataFailsOver, dataFailedOver},
		{mutants.StartedJobFailsOver, runFailedOver},
		{mutants.FenceStopsNothing, notFenced},
		{mutants.FailoverDoesNotWait, failedOverEarly},
	},
}, {
	name: "deletions", load: scripted, control: true, round: thenAtRest((*world).deletingRound),
	mutants: []mutant{
		{mutants.OrphansAreNotShown, orphanHidden},
		{mutants.EveryDeletionOrphans, orphanedUnasked},
		{mutants.OrphansAreDeleted, orphanKilled},
		{mutants.ForegroundDoesNotWait, wentBeforePods},
		{mutants.NothingIsAdopted, notAdopted},
		{mutants.RemovedLabelStops, unlabelledStopped},
	},
}, {
	name: "dependencies", load: scripted, control: true,
	script: script{namespaces: 3, operations: 200, perSecond: 30}, round: (*world).dependenciesRound,
	mutants: []mutant{{mutants.DeletionIsLeftToTheSweep, dependencyStays}},
}, {
	name: "restore", load: scripted, ownKCP: true, control: true, round: thenAtRest((*world).restoredRound),
	mutants: []mutant{
		{mutants.RestoreIsOverlooked, notPaused},
		{mutants.PauseHoldsNothingBack, changedWhilePaused},
		{mutants.StartsBesideARestoredCluster, inTwoClusters},
		{mutants.StartsBeforeAPeerHasLooked, inTwoClusters},
		{mutants.StaleCopiesOutlastThePause, inTwoClusters},
	},
}, {
	name: "promises", load: busy, script: script{namespaces: 3, operations: 3000, perSecond: 30}, round: (*world).play,
	// There is one for each promise, in their order, and then those for finalizers and mirrors.
	mutants: []mutant{
		{mutants.AbsenceIsAnOrder, sweptEarly},
		{mutants.MoveDeletesAClaim, claimDeleted},
		{mutants.ClusterDoesNotWaitForTheOther, inTwoClusters},
		{mutants.WhatRanRunsAgain, ranTwice},
		{mutants.RestartMakesDeploymentsAnew, stopped},
		{mutants.NamespacesLabelPlacesItsSecrets, secretExposed},
		{mutants.EachStartInjectsSomethingElse, rolled},

		{mutants.FinalizersHoldNothing, backupCutShort},
		{mutants.MirrorsWordIsEnough, strangerTouched},
		{mutants.ChildGoesWithItsMirrorsOwner, childDeleted},
	},
}, {
	name: "moves", load: busy, round: (*world).play,
	script: script{namespaces: 3, operations: 15000, perSecond: 30, calm: true, favoured: []string{"move a namespace", "bind a claim"}},
	mutants: []mutant{
		{mutants.OnlyDataHoldsAMoveBack, blockedStopped},
		{mutants.DrainEmptiesTheCluster, drainStopped},
		{mutants.DrainEndsEveryChoice, pinnedLeft},
		{mutants.CordonEndsAChoice, choiceUndone},
		{mutants.OneTakesEveryCluster, chosenTwice},
	},
}, {
	name: "data", load: busy, round: (*world).play,
	script: script{namespaces: 3, operations: 40000, perSecond: 30, calm: true, favoured: []string{"bind a claim"}},
	mutants: []mutant{
		{mutants.DataHoldsNoMoveBack, dataLeft},
		{mutants.DataKeepsOnlyTheClaims, tornApart},
	},
}, {
	name: "fan-out", load: busy, script: script{namespaces: 3, operations: 150, perSecond: 30, calm: true},
	round: func(w *world, s script) {
		for round := 0; round < 10 && !s.enough(); round++ {
			thenAtRest((*world).play)(w, s)
		}
	},
	mutants: []mutant{
		{mutants.EachTakesOneCluster, notChosen},
		{mutants.SharesAreRoundedDown, sharesWrong},
	},
}, {
	name: "restart", load: wholeMachine, script: script{namespaces: 3, operations: 300, perSecond: 30, calm: true},
	round:   thenAtRest(func(w *world, s script) { w.restartingRound(w.clusters[1:3]...)(s) }),
	mutants: []mutant{{mutants.CachesGiveUp, leaked}},
}}

const dependencyStays rule = "with no sweep, the copy of a deleted ConfigMap or Secret stayed"

// dependenciesRound first shows that the sweep hides the fault, and then takes the sweep away.
func (w *world) dependenciesRound(s script) {
	w.play(s)
	w.mustSettle()
	findings := w.deleteDependencies()
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.rule == leaked && f.slot.kind.isDependency() }); i >= 0 {
		findings[i].rule = dependencyStays
	}
	w.judge.add(findings)
}

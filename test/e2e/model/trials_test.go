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
	name: "pins", load: scripted, control: true, round: (*world).pinnedRound,
	mutants: []mutant{
		{mutants.OnlyDataHoldsAMoveBack, blockedStopped},
		{mutants.DataHoldsNoMoveBack, dataLeft},
		{mutants.DataKeepsOnlyTheClaims, tornApart},
		{mutants.DrainEmptiesTheCluster, drainStopped},
		{mutants.DrainEndsEveryChoice, pinnedLeft},
		{mutants.CordonEndsAChoice, choiceUndone},
		{mutants.RunningJobPinsOnlyItself, leftRunning},
		{mutants.RunningJobPinsNothing, runCutShort},
		{mutants.ScheduledJobPinsNothing, scheduledRunCutShort},
	},
}, {
	name: "acceptance", load: scripted, control: true, round: (*world).unacceptedRound,
	mutants: []mutant{{mutants.MoveNeedsNoAcceptance, stoppedUnaccepted}},
}, {
	name: "kills", load: scripted, control: true, round: (*world).ambushedRound,
	mutants: []mutant{
		{mutants.RestartForgetsAMove, moveForgotten},
		{mutants.AcceptanceBindsNobody, moveForgotten},
	},
}, {
	name: "overlap", load: scripted, round: (*world).overlappingRound,
	mutants: []mutant{{mutants.OverlapEndsUnready, gap}},
}, {
	name: "no overlap", load: scripted, round: (*world).stoppingRound,
	mutants: []mutant{{mutants.RecreateOverlaps, inTwoClusters}, {mutants.NeverOverlaps, inTwoClusters}},
}, {
	name: "going back", load: scripted, control: true, round: (*world).failingRound,
	mutants: []mutant{{mutants.NothingGoesBack, notSentBack}},
}, {
	name: "shares", load: scripted, round: (*world).sharingRound,
	mutants: []mutant{{mutants.SharesShrinkAtOnce, sharesGivenEarly}},
}, {
	name: "stages", load: scripted, round: (*world).stagedRound,
	mutants: []mutant{{mutants.FailurePasses, stageSkipped}, {mutants.SilencePasses, stageSkipped}},
}, {
	name: "edits", load: scripted, control: true, round: thenAtRest((*world).editedRound),
	mutants: []mutant{
		{mutants.ChoiceIgnoresANewSelector, oustedStays},
		{mutants.ChoiceKeepsItsFirstWeights, weightsStale},
		{mutants.ChoiceGoesWithItsPlacement, choiceUndone},
	},
}, {
	name: "choices", load: scripted, control: true, round: thenAtRest((*world).choosingRound),
	mutants: []mutant{
		{mutants.EachTakesOneCluster, notChosen},
		{mutants.SharesAreRoundedDown, sharesWrong},
		{mutants.SharesIgnoreKinds, shareWasted},
		{mutants.OneTakesEveryCluster, chosenTwice},
	},
}, {
	name: "dependencies", load: scripted, control: true,
	script: script{namespaces: 3, operations: 200, perSecond: 30}, round: (*world).dependenciesRound,
	mutants: []mutant{{mutants.DeletionIsLeftToTheSweep, dependencyStays}},
}, {
	name: "restore", load: 2 * scripted, ownKCP: true, control: true, round: thenAtRest((*world).restoredRound),
	mutants: []mutant{
		{mutants.RestoreIsOverlooked, notPaused},
		{mutants.PauseHoldsNothingBack, changedWhilePaused},
		{mutants.StartsBesideARestoredCluster, inTwoClusters},
		{mutants.StartsBeforeAPeerHasLooked, inTwoClusters},
		{mutants.StaleCopiesOutlastThePause, inTwoClusters},
	},
},
	// There is one for each promise, in their order, and then those for finalizers and mirrors.
	atRandom(mutants.AbsenceIsAnOrder, sweptEarly, "force an original away"),
	atRandom(mutants.MoveDeletesAClaim, claimDeleted, "move an object", "bind a claim"),
	atRandom(mutants.ClusterDoesNotWaitForTheOther, inTwoClusters, "move a namespace"),
	atRandom(mutants.WhatRanRunsAgain, ranTwice, "delete a copy"),
	atRandom(mutants.RestartMakesDeploymentsAnew, stopped),
	atRandom(mutants.NamespacesLabelPlacesItsSecrets, secretExposed),
	atRandom(mutants.EachStartInjectsSomethingElse, rolled),
	atRandom(mutants.FinalizersHoldNothing, backupCutShort, "delete during a backup"),
	atRandom(mutants.MirrorsWordIsEnough, strangerTouched, "pose as the operator's claim"),
	atRandom(mutants.ChildGoesWithItsMirrorsOwner, childDeleted, "force an original away"),
	{
		name: "restart", load: wholeMachine, script: script{namespaces: 3, operations: 300, perSecond: 30, calm: true},
		round:   thenAtRest(func(w *world, s script) { w.restartingRound(w.cluster(west), w.cluster(north))(s) }),
		mutants: []mutant{{mutants.CachesGiveUp, leaked}},
	}}

// atRandom is a trial of random operations and faults, in which some operations are favoured.
func atRandom(m mutants.Mutant, caughtBy rule, favoured ...string) trial {
	return trial{
		name: "promises", load: busy, round: (*world).play, mutants: []mutant{{m, caughtBy}},
		script: script{namespaces: 3, operations: 3000, perSecond: 30, favoured: favoured},
	}
}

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

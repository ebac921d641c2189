//go:build soak

package model

import (
	"slices"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/mutants"
)

// mutant is a broken agent, and the rule that must catch it.
type mutant struct {
	mutants.Mutant
	caughtBy rule
}

// One for each promise, in their order, and then those for finalizers, mirrors and deleted dependencies.
var brokenPromises = []mutant{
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
}

func TestEachBrokenPromiseIsCaught(t *testing.T) {
	catchEach(t, brokenPromises, script{namespaces: 3, operations: 3000, perSecond: 30}, (*world).play)
}

// catchEach gives each mutant a workspace of its own, and a round that ends when it is caught.
func catchEach(t *testing.T, all []mutant, s script, round func(*world, script)) {
	catchEachIn(t, harness.New(t), all, s, round)
}

// catchEachIn takes the mutants one at a time, so a round may stop the servers if they are the test's own.
func catchEachIn(t *testing.T, env *harness.Env, all []mutant, s script, round func(*world, script)) {
	clusters := threeClusters(env)
	for _, m := range all {
		t.Run(m.Name, func(t *testing.T) {
			first, s := env.For(t).WithNewWorkspace(), s
			w := newWorld(t, []*harness.Env{first, clusters[1].For(t), clusters[2].For(t)}, first.Lab.Bin(first.BuildMutant(m.Mutation)))
			catch := func() int {
				return slices.IndexFunc(w.judge.found(), func(f finding) bool { return f.rule == m.caughtBy })
			}
			s.enough = func() bool { return catch() >= 0 }
			w.populate(s)
			if round(w, s); catch() < 0 {
				t.Fatalf("%d operations did not show that %s; the findings are %v", w.tally.operations, m.caughtBy, w.judge.found())
			}
			t.Logf("caught after %d operations: %s", w.tally.operations, w.judge.found()[catch()])
		})
	}
}

// restPatience is enough for a sound agent to come to rest. A broken one never does.
const restPatience = 30 * time.Second

// thenAtRest adds to a round's findings those that show only once all has come to rest.
func thenAtRest(round func(*world, script)) func(*world, script) {
	return func(w *world, s script) {
		w.patience = restPatience
		if round(w, s); s.enough() {
			return
		}
		for _, f := range w.settle() {
			w.judge.find(f.rule, f.slot, "%s", f.detail)
		}
	}
}

func TestEachBrokenDeletionIsCaught(t *testing.T) {
	catchEach(t, []mutant{
		{mutants.OrphansAreDeleted, orphanKilled},
		{mutants.OrphansAreNotShown, orphanHidden},
		{mutants.EveryDeletionOrphans, orphanedUnasked},
		{mutants.ForegroundDoesNotWait, wentBeforePods},
		{mutants.NothingIsAdopted, notAdopted},
		{mutants.RemovedLabelStops, unlabelledStopped},
	}, script{}, thenAtRest((*world).deletingRound))
}

func TestEachBrokenRestoreIsCaught(t *testing.T) {
	catchEachIn(t, harness.New(t).WithNewKCP(), []mutant{
		{mutants.RestoreIsOverlooked, notPaused},
		{mutants.PauseHoldsNothingBack, changedWhilePaused},
		{mutants.StartsBesideARestoredCluster, inTwoClusters},
		{mutants.StartsBeforeAPeerHasLooked, inTwoClusters},
		{mutants.StaleCopiesOutlastThePause, inTwoClusters},
	}, script{}, thenAtRest((*world).restoredRound))
}

func TestAgentThatGivesUpOnAServerIsCaught(t *testing.T) {
	catchEach(t, []mutant{{mutants.CachesGiveUp, leaked}}, script{namespaces: 3, operations: 300, perSecond: 30, calm: true},
		thenAtRest(func(w *world, s script) { w.restartingRound(w.clusters[1:]...)(s) }))
}

func TestDeletedDependencyThatStaysIsCaught(t *testing.T) {
	env := harness.New(t)
	mutant := env.BuildMutant(mutants.DeletionIsLeftToTheSweep.Mutation)
	w, s := newWorld(t, threeClusters(env), env.Lab.Bin(mutant)), script{namespaces: 3, operations: 200, perSecond: 30}
	w.populate(s)
	w.play(s)
	if unsettled := w.settle(); len(unsettled) > 0 {
		t.Fatalf("the sweep should have hidden the fault so far: %v", unsettled)
	}
	if !slices.ContainsFunc(w.deleteDependencies(), func(f finding) bool { return f.rule == leaked && f.slot.kind.isDependency() }) {
		t.Error("no copy was found to be left behind")
	}
}

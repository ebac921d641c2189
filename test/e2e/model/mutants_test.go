//go:build soak

package model

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
	"github.com/kcp-syncer/syncer/test/mutants"
)

// This file runs the mutants. They share one program and one set of clusters, and each has a workspace of its own.

// mutant is a broken agent, and the rule that must catch it.
type mutant struct {
	mutants.Mutant
	caughtBy rule
}

// trial is a round in which some mutants must be caught.
type trial struct {
	name    string
	script  script
	round   func(*world, script)
	mutants []mutant
	load    load
	// ownKCP gives each mutant a kcp that its round may stop.
	ownKCP bool
	// control adds a run of the sound agent, which must have no finding. Under a rule that waits for something, a machine that is
	// too busy would otherwise pass for a caught mutant.
	control bool
}

// load is how much of the machine a round takes.
type load int64

const (
	// mostlyWaiting rounds spend minutes on a timer, scripted ones take turns with the agents, and busy ones never pause.
	mostlyWaiting load = 1
	scripted      load = 2
	busy          load = 6
)

// wholeMachine is the load of a round that must run alone, because it stops the shared clusters.
var wholeMachine = 6 * load(runtime.NumCPU())

func TestEachMutantIsCaught(t *testing.T) {
	env := harness.New(t)
	bench := &bench{program: buildMutants(t, env), clusters: threeClusters(env)}
	machine := semaphore.NewWeighted(int64(wholeMachine))
	var running sync.WaitGroup
	defer running.Wait()
	for _, trial := range trials {
		subjects := trial.mutants
		if trial.control {
			subjects = append([]mutant{{}}, subjects...)
		}
		for _, m := range subjects {
			name := m.Name
			if name == "" {
				name = "the sound agent"
			}
			must(t, machine.Acquire(t.Context(), int64(trial.load)))
			running.Go(func() {
				defer machine.Release(int64(trial.load))
				t.Run(trial.name+"/"+name, func(t *testing.T) { bench.run(t, trial, m) })
			})
		}
	}
}

// buildMutants returns the path of a program that can be any mutant.
func buildMutants(t *testing.T, env *harness.Env) string {
	source, err := lab.SourceDir()
	must(t, err)
	overlay, err := mutants.Overlay(source, t.TempDir())
	must(t, err)
	program := env.Lab.Bin("mutants")
	_, err = lab.Output(env.Lab.Command("go", "build", "-C", source, "-overlay", overlay, "-o", program, "./cmd/syncer"))
	must(t, err)
	return program
}

// bench is what the mutants share.
type bench struct {
	program  string
	clusters []*harness.Env
}

func (b *bench) newWorld(t *testing.T, trial trial, m mutant) *world {
	first := b.clusters[0].For(t)
	if trial.ownKCP {
		first = first.WithNewKCP()
	} else {
		first = first.WithNewWorkspace()
	}
	return newWorld(t, []*harness.Env{first, b.clusters[1].For(t), b.clusters[2].For(t)}, "env", mutants.Variable+"="+m.Name, b.program)
}

// restPatience is enough for a sound agent to come to rest. A broken one never does.
const restPatience = 30 * time.Second

// run plays a round until the mutant is caught. The zero mutant is the sound agent.
func (b *bench) run(t *testing.T, trial trial, m mutant) {
	w, s := b.newWorld(t, trial, m), trial.script
	w.patience = restPatience
	catch := func() int {
		return slices.IndexFunc(w.judge.found(), func(f finding) bool { return f.rule == m.caughtBy })
	}
	s.enough = func() bool { return catch() >= 0 }
	start := time.Now()
	w.populate(s)
	trial.round(w, s)
	switch {
	case m.Name == "":
		w.report(w.judge.found())
	case catch() < 0:
		t.Errorf("%d operations did not show that %s; the findings are %v", w.tally.operations, m.caughtBy, w.judge.found())
		w.keepEvidence()
	default:
		t.Logf("caught after %d operations and %s: %s", w.tally.operations, time.Since(start).Round(time.Second), w.judge.found()[catch()])
	}
}

// thenAtRest adds to a round's findings those that show only once all has come to rest.
func thenAtRest(round func(*world, script)) func(*world, script) {
	return func(w *world, s script) {
		if round(w, s); !s.enough() {
			w.judge.add(w.settle())
		}
	}
}

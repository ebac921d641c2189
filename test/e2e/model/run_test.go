package model

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/test/harness"
)

// A fault comes after one step in this many, on average, and a cut lasts this long at most.
const (
	stepsPerKill   = 130
	stepsPerAmbush = 100
	stepsPerCut    = 120
	longestOutage  = 2 * time.Second
)

// script sizes a run. A round lasts until it has had both its operations and its kills.
type script struct {
	namespaces        int
	operations, kills int
	perSecond         rate.Limit
	// favoured operations are ten times as likely as otherwise.
	favoured []string
	// calm leaves out the kills and the short cuts.
	calm bool
	// enough, if set, ends a round early.
	enough func() bool
}

type tally struct {
	steps, operations, kills, cuts int
	cordons, drains, partitions    int
	restarts, restores             int
	byName                         map[string]int
	// ambushes counts the kills that came in the middle of a move.
	ambushes map[moment]int
	// history has a line for each operation and fault. The ledger's lock guards it.
	history []string
}

func chooseSeed(t *testing.T) uint64 {
	seed := uint64(rand.Uint32())
	if text := os.Getenv("MODEL_SEED"); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		must(t, err)
	}
	t.Logf("seed %d; to repeat: MODEL_SEED=%[1]d go test -tags soak -count=1 -v -timeout 60m ./test/e2e/model -run '^%s$'", seed, t.Name())
	return seed
}

// prove runs some rounds of a script, deletes everything, and fails the test for each finding.
func (w *world) prove(s script, rounds ...func(script)) {
	start := time.Now()
	w.populate(s)
	var unsettled []finding
	for round := 0; round < len(rounds) && len(unsettled) == 0; round++ {
		rounds[round](s)
		unsettled = w.settle()
		w.t.Logf("after %s: %d operations, %d findings", time.Since(start).Round(time.Second), w.tally.operations, len(w.judge.found())+len(unsettled))
	}
	if len(unsettled) == 0 {
		unsettled = w.deleteDependencies()
	}
	if len(unsettled) == 0 {
		w.forEachOriginal(syncedKinds, step.delete)
		unsettled = w.settle()
	}
	if len(unsettled) == 0 {
		w.deleteMirrors()
		unsettled = w.settle()
	}
	w.report(append(w.judge.found(), unsettled...))
}

var firstLabels = []string{east, "@edited", "@one", "@split", "@staged", "@failover", north, "@fenced"}

func (w *world) populate(s script) {
	for i := range s.namespaces {
		w.addNamespace(namespaceName(i), firstLabels[i%len(firstLabels)])
	}
}

// play runs one round.
func (w *world) play(s script) {
	pace := rate.NewLimiter(s.perSecond, 1)
	operations, kills := w.tally.operations+s.operations, w.kills()+s.kills
	defer w.lay(nil)
	for (w.tally.operations < operations || w.kills() < kills) && (s.enough == nil || !s.enough()) {
		w.tally.steps++
		random := rand.New(rand.NewPCG(w.seed, uint64(w.tally.steps)))
		w.closeOrReopen(random)
		if !s.calm {
			w.injectFault(random)
		}
		op := pickOperation(random, s.favoured)
		where := slot{pick(random, op.kinds...), namespaceName(random.IntN(s.namespaces)), slotName(random.IntN(slotsPerKind))}
		err := op.do(step{w, w.tally.steps, random, where})
		if moot(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			continue
		} else if err != nil {
			w.t.Fatalf("%s, %s: %v", op.name, where, err)
		}
		w.tally.operations++
		w.tally.byName[op.name]++
		w.note("%s: %s", op.name, where)
		must(w.t, pace.Wait(w.t.Context()))
	}
}

func (w *world) injectFault(random *rand.Rand) {
	w.killing.Lock()
	defer w.killing.Unlock()
	target := pick(random, targets...)
	a := w.agentOf(target)
	if !a.Running() {
		w.t.Fatalf("the agent for %s exited:\n%s", target, a.LogTail(50))
	}
	if random.IntN(stepsPerKill) == 0 && w.mayKill() {
		w.kill(target, nil)
	}
	if random.IntN(stepsPerAmbush) == 0 {
		w.ambush = randomAmbush(random)
	}
	if random.IntN(stepsPerCut) == 0 {
		side, outage := random.IntN(2), time.Duration(random.Int64N(int64(longestOutage)))
		a.wires[side].cut(outage)
		w.tally.cuts++
		w.note("fault: cut %s from %s for %s", target, []string{"kcp", "its cluster"}[side], outage)
	}
}

func (w *world) note(format string, args ...any) {
	line := time.Now().Format("15:04:05.000000 ") + fmt.Sprintf(format, args...)
	w.ledger.with(func() { w.tally.history = append(w.tally.history, line) })
}

func (w *world) forEachOriginal(kinds []kind, do func(step, *object, *life) error) {
	for where := range w.ledger.latest {
		if w.tally.steps++; slices.Contains(kinds, where.kind) {
			if err := onOriginal(do)(step{world: w, number: w.tally.steps, slot: where}); !moot(err) {
				must(w.t, err)
			}
		}
	}
}

// deleteDependencies leaves the agents no sweep, so the copies go only if a deletion that they see goes down at once.
func (w *world) deleteDependencies() []finding {
	for _, a := range w.agents {
		a.Stop()
		a.Process = a.withGrace(time.Hour)
		must(w.t, a.Start())
	}
	// When these edits have arrived, the agents are watching.
	w.forEachOriginal([]kind{configMaps, secrets}, step.edit)
	if unsettled := w.settle(); len(unsettled) > 0 {
		return unsettled
	}
	w.forEachOriginal([]kind{configMaps, secrets}, step.delete)
	return w.settle()
}

// settle waits until the servers agree, and otherwise returns how they differ.
func (w *world) settle() []finding { return w.settleWithin(w.patience) }

func (w *world) settleWithin(patience time.Duration) []finding {
	w.reopenClusters()
	pace := rate.NewLimiter(2, 1)
	for deadline := time.Now().Add(patience); ; {
		must(w.t, pace.Wait(w.t.Context()))
		if findings := w.differences(); len(findings) == 0 || time.Now().After(deadline) {
			return findings
		}
	}
}

// mustSettle ends the test unless the servers come to agree. It is for the steps that prepare a case.
func (w *world) mustSettle() {
	if unsettled := w.settleWithin(harness.Patience); len(unsettled) > 0 {
		w.report(unsettled)
		w.t.FailNow()
	}
}

func (w *world) differences() (findings []finding) {
	originals, err := w.up.snapshot()
	must(w.t, err)
	for where, original := range originals {
		w.mend(where, original)
		// Such a claim, and its Deployment, would rightly wait for the user for ever.
		if original.retained() {
			if err := w.up.patch(where, giveUpPatch); !moot(err) {
				must(w.t, err)
			}
		}
		if original.backingUp() {
			if err := (step{world: w, slot: where}).finishBackup(original, w.ledger.lives[original.life()]); !moot(err) {
				must(w.t, err)
			}
		}
	}
	fleet := make([]snapshot, len(w.clusters))
	for i, cluster := range w.clusters {
		fleet[i], err = cluster.snapshot()
		must(w.t, err)
	}
	for i, cluster := range w.clusters {
		a := &audit{ledger: w.ledger, target: cluster.target, originals: originals, copies: fleet[i], fleet: fleet}
		w.unblockMoves(cluster, a)
		for where, copied := range a.copies {
			if where.kind == deployments && !copied.deleting() {
				if err := w.run(cluster, where, copied); !moot(err) {
					must(w.t, err)
				}
			}
		}
		findings = append(findings, a.run()...)
	}
	return findings
}

// mountsAbandonedData reports whether a Deployment names a bound claim whose original was forced away.
func (a *audit) mountsAbandonedData(where slot) bool {
	claim := where.of(claims)
	copied, original := a.copies[claim], a.originals[claim]
	return where.kind == deployments && claim.followsWorkload() && copied != nil && copied.bound() && (original == nil || !copied.standsFor(original))
}

// unblockMoves deletes each bound claim, and finishes each Job and Pod, that should leave its cluster. These would rightly keep
// their units there for ever. Where the claim has no original left to delete, it deletes the Deployment that mounts it.
func (w *world) unblockMoves(cluster *server, a *audit) {
	for where, copied := range a.copies {
		original := a.originals[where]
		if original == nil || original.life() == 0 || copied.isChild() || !copied.standsFor(original) || !a.sentElsewhere(where) {
			continue
		}
		var err error
		switch {
		case copied.bound(), a.mountsAbandonedData(where):
			err = w.stepAt(where).delete(original, w.ledger.lives[original.life()])
		case where.kind.runsOnce():
			err = w.stepAt(where).report(cluster, copied)
		}
		if !moot(err) {
			must(w.t, err)
		}
	}
}

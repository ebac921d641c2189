package model

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/api"
)

func count(findings []finding, rules ...rule) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !slices.Contains(rules, f.rule) }))
}

func (w *world) report(findings []finding) {
	t, tally := w.t, w.tally
	t.Logf("%d operations, %d kills, %d cuts, %d cordons, %d drains, %d partitions, %d restarts, %d restores: %d lost, %d run twice, %d leaked, %d findings in all",
		tally.operations, tally.kills, tally.cuts, tally.cordons, tally.drains, tally.partitions, tally.restarts, tally.restores,
		count(findings, lost, stopped, blockedStopped, drainStopped, tornApart, sweptEarly, claimDeleted, unlabelledStopped, orphanKilled, notAdopted,
			stoppedUnaccepted, runCutShort, scheduledRunCutShort),
		count(findings, ranTwice, inTwoClusters, notFenced), count(findings, leaked, orphanedUnasked), len(findings))
	t.Logf("operations: %v", tally.byName)
	t.Logf("kills in the middle of a move: %v", tally.ambushes)
	w.ledger.with(func() { t.Logf("%d originals, %d copies and child Pods", len(w.ledger.lives), len(w.judge.seen)) })
	// An agent that never got to work between its faults would break no promise either.
	for _, op := range operations {
		if tally.operations >= 2000 && tally.byName[op.name] == 0 {
			t.Errorf("%q never found anything to act on", op.name)
		}
	}
	for _, f := range findings {
		t.Error(f)
	}
	if len(findings) > 0 {
		w.keepEvidence()
	}
}

// keepEvidence saves what would go with the lab.
func (w *world) keepEvidence() {
	dir, err := os.MkdirTemp("", "kcp-syncer-model-")
	must(w.t, err)
	w.ledger.Lock()
	defer w.ledger.Unlock()
	files := map[string]string{"operations.log": strings.Join(w.tally.history, "\n"), "changes.log": strings.Join(w.changes, "\n")}
	for _, target := range targets {
		files[target+".log"] = w.agentOf(target).Log()
	}
	for name, text := range files {
		must(w.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	w.t.Logf("seed %d failed; the operations, the changes on the servers and the agents' logs are in %s", w.seed, dir)
}

func (w *world) noteChange(s *server, k kind, change watch.EventType, o *object) {
	if where, mapped := s.slotOf(k, o); mapped {
		line := fmt.Sprintf("%s %s %s %s life=%d version=%s label=%q placed=%q stays=%q returned=%s rollout=%s edit=%s replicas=%s ready=%s moves=%v deleting=%t retained=%t finished=%t owners=%d %v",
			time.Now().Format("15:04:05.000000"), s, change, where, o.life(),
			o.GetResourceVersion(), o.label(), o.choice(), o.GetAnnotations()[api.AnnotationStays], o.returned(), o.GetAnnotations()[api.AnnotationRollout],
			o.GetAnnotations()[annotationEdit], o.Field(".spec.replicas"), o.Field(".status.readyReplicas"), o.moves(),
			o.deleting(), o.retained(), o.finished(), len(o.GetOwnerReferences()), o.GetFinalizers())
		w.ledger.with(func() { w.changes = append(w.changes, line) })
	}
}

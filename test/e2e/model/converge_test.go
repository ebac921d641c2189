package model

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
)

// audit compares a cluster with the workspace, as they must be once all has come to rest.
type audit struct {
	ledger            *ledger
	target            string
	originals, copies snapshot
	findings          []finding
}

func (a *audit) run() []finding {
	a.ledger.Lock()
	defer a.ledger.Unlock()
	for where, original := range a.originals {
		if original.shows() != nil {
			a.mirror(where, original)
		} else if original.life() != 0 {
			a.original(where, original)
		}
	}
	for where, copied := range a.copies {
		if !a.accountedFor(where, copied) {
			a.find(leaked, where, "life %d is in the cluster", copied.life())
		} else if copied.isChild() {
			a.child(where, copied)
		}
	}
	return a.findings
}

func (a *audit) find(r rule, where slot, format string, args ...any) {
	a.findings = append(a.findings, finding{r, where, a.target + ": " + fmt.Sprintf(format, args...)})
}

// placement returns the label that decides where a workload or a claim belongs.
func (a *audit) placement(where slot) string {
	if user := a.originals[where.of(deployments)]; where.followsWorkload() && user != nil && slices.Contains([]string{east, west}, user.label()) {
		return user.label()
	}
	if label := a.originals[where].label(); label != unlabelled {
		return label
	}
	return a.originals[slot{kind: namespaces, name: where.namespace}].label()
}

func (a *audit) sentElsewhere(where slot) bool { return a.placement(where) == otherTarget(a.target) }

func (a *audit) wanted(where slot) bool {
	if !where.kind.isDependency() {
		return a.placement(where) == a.target
	}
	return a.originals[where].label() == a.target || slices.ContainsFunc(workloadKinds, func(k kind) bool { return a.copies[where.of(k)] != nil })
}

func (a *audit) original(where slot, original *object) {
	l, copied := a.ledger.lives[original.life()], a.copies[where]
	present := copied != nil && copied.life() == original.life() && !copied.deleting() && !copied.retained()
	held := slices.Contains(original.GetFinalizers(), api.Finalizer(a.target))
	spent := where.kind.runsOnce() && l.copies.Len() > 0
	switch {
	case original.deleting():
		a.find(leaked, where, "life %d is still being deleted upstream, with %v", original.life(), original.GetFinalizers())
	case l.succeeded && !original.succeeded():
		a.find(lost, where, "life %d succeeded, and upstream shows %s", original.life(), original.Field(".status"))
	case spent && !present && a.placement(where) != otherTarget(a.target) && !original.finished():
		a.find(lost, where, "life %d was stopped, and upstream shows no outcome", original.life())
	case a.wanted(where) && !present && !spent:
		a.find(lost, where, "life %d has no copy", original.life())
	case held && !present:
		a.find(leaked, where, "life %d keeps its finalizer", original.life())
	case !present:
	case !held && !where.kind.isDependency():
		a.find(outOfDate, where, "life %d lacks its finalizer", original.life())
	case copied.content() != original.content() || copied.Field(".status.replicas") != original.Field(".status.replicas"):
		a.find(outOfDate, where, "the copy has %s and %s, the original %s and %s",
			copied.content(), copied.Field(".status"), original.content(), original.Field(".status"))
	}
}

func otherTarget(target string) string {
	if target == east {
		return west
	}
	return east
}

func (a *audit) accountedFor(where slot, copied *object) bool {
	original := a.originals[where]
	switch {
	case copied.deleting():
		return false
	case where.kind == namespaces:
		return original != nil && original.label() == a.target || a.holds(where.name, syncedKinds) || a.copies[slot{claims, where.name, operatorsClaim}] != nil
	case api.Reserved(where.name):
		return a.holds(where.namespace, workloadKinds)
	case where.name == "kube-root-ca.crt", copied.isChild(), where.kind == claims && (copied.retained() || where.name == operatorsClaim):
		return true
	}
	return original != nil && original.life() == copied.life() && a.wanted(where)
}

// holds reports whether a namespace of the cluster has a copy of one of the kinds.
func (a *audit) holds(namespace string, kinds []kind) bool {
	for where, copied := range a.copies {
		if where.namespace == namespace && copied.life() != 0 && slices.Contains(kinds, where.kind) {
			return true
		}
	}
	return false
}

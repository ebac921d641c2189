package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
)

// audit compares a cluster with the workspace, as they must be once all has come to rest.
type audit struct {
	ledger            *ledger
	target            string
	originals, copies snapshot
	// fleet has the copies of every cluster.
	fleet    []snapshot
	findings []finding
}

func (a *audit) run() []finding {
	a.ledger.Lock()
	defer a.ledger.Unlock()
	for where, original := range a.originals {
		if original.shows() != nil {
			a.mirror(where, original)
			continue
		}
		a.choice(where, original)
		a.moves(where, original)
		if original.life() != 0 {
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

// place returns the clusters in which a workload or a claim belongs.
func (a *audit) place(where slot) place { return a.unitsPlace(where).forKind(where.kind) }

// unitsPlace returns the place of the label that counts for a workload or a claim.
func (a *audit) unitsPlace(where slot) place {
	if user := a.originals[where.of(deployments)]; where.followsWorkload() && user != nil && somewhere(user.label()) {
		return user.place()
	}
	if own := a.originals[where].place(); own.label != unlabelled {
		return own
	}
	return a.originals[where.home()].place()
}

// sentElsewhere reports whether a label or a Placement calls for the unit of an object to leave this cluster.
func (a *audit) sentElsewhere(where slot) bool {
	p := a.unitsPlace(where)
	if p.Has(a.target) {
		return a.ledger.policy(p.label).ousts(a.target, p)
	}
	return somewhere(p.label) && !p.blocked()
}

// wanted takes the holder's word where a move is blocked, or where any one of several clusters will do.
func (a *audit) wanted(where slot) bool {
	original := a.originals[where]
	if where.kind.isDependency() {
		return original.label() == a.target || slices.ContainsFunc(workloadKinds, func(k kind) bool { return a.copies[where.of(k)] != nil })
	}
	switch p, user := a.place(where), where.of(deployments); {
	case where.followsWorkload() && a.originals[user] != nil && len(a.everywhere(user)) > 0:
		return a.copies[user] != nil
	case p.stays():
		return original.heldBy(a.target)
	case p.several() && !where.fansOut():
		return p.Has(a.target) && (original.heldBy(a.target) || len(a.everywhere(where)) == 0)
	default:
		return p.Has(a.target)
	}
}

// everywhere returns an original's copies in all clusters.
func (a *audit) everywhere(where slot) (copies []*object) {
	for _, cluster := range a.fleet {
		if cluster[where].standsFor(a.originals[where]) {
			copies = append(copies, cluster[where])
		}
	}
	return copies
}

func (o *object) standsFor(original *object) bool {
	return o != nil && o.life() == original.life() && !o.deleting() && !o.retained()
}

func (a *audit) original(where slot, original *object) {
	l, copied := a.ledger.lives[original.life()], a.copies[where]
	present, held := copied.standsFor(original), original.heldBy(a.target)
	spent := where.kind.runsOnce() && (l.copies.Len() > 0 || l.restored && original.finished())
	switch {
	case original.deleting():
		a.find(leaked, where, "life %d is still being deleted upstream, with %v", original.life(), original.GetFinalizers())
	case l.succeeded && !original.succeeded():
		a.find(lost, where, "life %d succeeded, and upstream shows %s", original.life(), original.Field(".status"))
	case spent && len(a.everywhere(where)) == 0 && !original.finished():
		a.find(lost, where, "life %d was stopped, and upstream shows no outcome", original.life())
	case a.wanted(where) && !present && !spent:
		a.find(lost, where, "life %d has no copy", original.life())
	case held && !present:
		a.find(leaked, where, "life %d keeps its finalizer", original.life())
	case !present:
	case !held && !where.kind.isDependency():
		a.find(outOfDate, where, "life %d lacks its finalizer", original.life())
	case copied.content() != original.content():
		a.find(outOfDate, where, "the copy has %s, the original %s", copied.content(), original.content())
	case where.kind == deployments:
		a.replicas(where, original, copied)
	}
}

// replicas checks a Deployment's share, and that its status is the sum of its copies'.
func (a *audit) replicas(where slot, original, copied *object) {
	const ready = ".status.readyReplicas"
	var shared, reported, weight, own int
	copies, p := a.everywhere(where), a.place(where)
	for _, each := range copies {
		shared, reported = shared+each.number(".spec.replicas"), reported+each.number(ready)
	}
	for _, m := range p.Members {
		if weight += m.Weight; m.Name == a.target {
			own = m.Weight
		}
	}
	want, has := original.number(".spec.replicas"), copied.number(".spec.replicas")
	// There is no sum while the cluster that writes it has no status of its own, which here only an operation gives it.
	unsummed := len(copies) > 1 && original.number(ready) == 0 && slices.ContainsFunc(copies, func(o *object) bool { return o.number(ready) == 0 })
	switch {
	case reported != original.number(ready) && !unsummed:
		a.find(outOfDate, where, "the copies report %d ready replicas, and the original has %s", reported, original.Field(".status"))
	case p.stays() && len(copies) > 1:
		// It was under Each or Split, and its label no longer says which.
		if has != want && shared != want {
			a.find(sharesWrong, where, "the copy has %d replicas, all copies %d, and the original %d", has, shared, want)
		}
	case !p.Splits() || !where.fansOut():
		if has != want {
			a.find(outOfDate, where, "the copy has %d replicas, the original %d", has, want)
		}
	case shared < want && a.unitsPlace(where).Has(south):
		a.find(shareWasted, where, "under %s all copies have %d replicas, and the original %d", a.unitsPlace(where), shared, want)
	case shared != want || math.Abs(float64(has)-float64(want*own)/float64(weight)) >= 1:
		a.find(sharesWrong, where, "under %s the copy has %d replicas, all copies %d, and the original %d", p, has, shared, want)
	}
}

func (a *audit) accountedFor(where slot, copied *object) bool {
	original := a.originals[where]
	switch {
	case copied.deleting():
		return false
	case where.kind == namespaces:
		return original != nil && (original.place().Has(a.target) || original.staysIn(a.target)) ||
			a.holds(where.name, syncedKinds) || a.copies[slot{claims, where.name, operatorsClaim}] != nil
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

package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/api"
)

// rule is what a finding says went wrong.
type rule string

const (
	sweptEarly           rule = "a copy without an original went before its grace was over"
	claimDeleted         rule = "a claim was deleted without an order"
	inTwoClusters        rule = "a workload was in two clusters at once"
	heldTwice            rule = "two clusters held one original"
	releasedEarly        rule = "an original went before its copy's deletion began"
	ranTwice             rule = "a run-once object got a second copy"
	stopped              rule = "a copy was deleted without an order"
	backupCutShort       rule = "a copy went before another party's finalizer was off"
	childDeleted         rule = "a child was deleted without an order"
	strangerTouched      rule = "the operator's claim was changed or deleted"
	secretExposed        rule = "a Secret that nothing names reached a cluster"
	outOfBounds          rule = "an object left the workspace's namespaces"
	rolled               rule = "a Pod template changed without an edit"
	blockedStopped       rule = "a move that could not finish stopped a workload"
	dataLeft             rule = "a move left a bound claim behind"
	tornApart            rule = "a workload left a Namespace that its data keeps"
	drainStopped         rule = "a drain stopped what its label keeps in the cluster"
	pinnedLeft           rule = "a Placement left a cluster where it had data or a running Job or Pod"
	choiceUndone         rule = "a choice ended without a drain or a failover"
	chosenTwice          rule = "a choice of one cluster got another"
	notChosen            rule = "a Placement's choice is incomplete"
	oustedStays          rule = "a choice keeps a cluster that its Placement has no place for"
	weightsStale         rule = "a choice does not have its Placement's weights"
	shareWasted          rule = "a cluster got a share of a kind that it does not sync"
	stoppedUnaccepted    rule = "the old cluster stopped a unit that the new one had not accepted"
	moveUnfinished       rule = "a move was left half done"
	moveForgotten        rule = "a move did not finish after an agent was killed"
	leftRunning          rule = "a move started although a Job or Pod was running"
	runCutShort          rule = "a move stopped a running Job or Pod"
	scheduledRunCutShort rule = "a move stopped the running Job of a CronJob"
	gap                  rule = "a move left a workload with no ready Pod"
	notSentBack          rule = "a move that failed did not go back"
	sharesGivenEarly     rule = "a cluster gave up replicas that were not ready elsewhere"
	stageSkipped         rule = "a later stage got an edit that an earlier one failed on"
	sharesWrong          rule = "the clusters' replicas are not their shares"
	failedOverEarly      rule = "a failover came before its time, or unasked"
	dataFailedOver       rule = "a failover left data behind"
	runFailedOver        rule = "a failover moved a started Job or Pod"
	notFailedOver        rule = "a workload did not fail over"
	notFenced            rule = "a fenced workload still ran when it failed over"
	lostCopyStays        rule = "a cluster that came back kept what had failed over"
	unlabelledStopped    rule = "a label that was removed stopped a workload"
	orphanKilled         rule = "a deletion that orphans stopped a Pod"
	orphanHidden         rule = "an orphaned Pod has no mirror"
	orphanedUnasked      rule = "a Pod was orphaned without an order"
	wentBeforePods       rule = "an original that was deleted in the foreground went before its Pod"
	notAdopted           rule = "a Deployment that was made anew did not adopt the copy"
	notPaused            rule = "an agent did not pause after a restore"
	changedWhilePaused   rule = "a cluster changed after a restore, before it was resumed"
	lost                 rule = "an object or an outcome is missing"
	leaked               rule = "something was left behind"
	outOfDate            rule = "a copy and its original differ"
	cannotBeJudged       rule = "the test could not follow a server"
)

type finding struct {
	rule   rule
	slot   slot
	detail string
}

func (f finding) String() string { return fmt.Sprintf("%s: %s: %s", f.rule, f.slot, f.detail) }

// judge holds each change on the servers against the ledger. No verdict compares the arrival of events
// from two watches, which may lag by any amount.
type judge struct {
	ctx      context.Context
	ledger   *ledger
	up       *server
	clusters []*server
	// seen has each copy and child Pod that there has been. The ledger's lock guards it.
	seen map[types.UID]*sighting

	mu       sync.Mutex
	findings []finding
}

type sighting struct {
	first, last *object
	// going says that its deletion has been seen to begin.
	going bool
}

func (j *judge) find(r rule, where slot, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.findings = append(j.findings, finding{r, where, time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)})
}

// add keeps what an audit has found.
func (j *judge) add(findings []finding) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.findings = append(j.findings, findings...)
}

func (j *judge) trouble(err error) {
	if err != nil && j.ctx.Err() == nil {
		j.find(cannotBeJudged, slot{}, "%v", err)
	}
}

func (j *judge) found() []finding {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.findings)
}

func (j *judge) originalChanged(where slot, change watch.EventType, o *object) {
	var l life
	j.ledger.with(func() {
		j.ledger.lives[o.life()].notePin(o)
		l = *j.ledger.lives[o.life()]
	})
	if holders := api.Holders(o.GetFinalizers()); len(holders) > 1 && !l.restored && !where.kind.isDependency() {
		j.catchUp(where.home())
		j.ledger.with(func() {
			if fannedOut, failedOver := j.excuses(j.ledger.lives[o.life()]); !fannedOut && !failedOver {
				j.find(heldTwice, where, "life %d", o.life())
			}
		})
	}
	switch {
	case change != watch.Deleted || l.unguarded:
	case !l.deleted:
		j.find(lost, where, "life %d was deleted upstream, and not by the user", o.life())
	case where.kind.isWorkload():
		j.originalWent(where, o, l.deletion)
	}
}

// excuses returns the two reasons that an original may have had to be in several clusters.
func (j *judge) excuses(l *life) (fannedOut, failedOver bool) {
	places := j.ledger.placesSince(l, l.began)
	return l.slot.fansOut() && slices.ContainsFunc(places, place.several) || j.ledger.mayHaveOverlapped(l),
		l.slot.kind == deployments && slices.ContainsFunc(places, func(p place) bool { return len(p.Lost) > 0 })
}

func (j *judge) copyChanged(cluster *server, where slot, change watch.EventType, o *object) {
	var before sighting
	going := o.deleting() || change == watch.Deleted
	j.ledger.with(func() {
		if known := j.seen[o.GetUID()]; known != nil {
			before = *known
		}
		j.seen[o.GetUID()] = &sighting{first: cmp.Or(before.first, o), last: o, going: going}
	})
	if where.kind == deployments && !going && (before.last == nil || before.last.edit() != o.edit()) {
		j.checkStage(cluster, where, o)
	}
	switch {
	case o.isChild() && going && !before.going:
		j.childWent(cluster, where, o)
	case o.isChild():
	case before.first == nil, before.last.life() != o.life(): // The latter has been adopted.
		j.copyAppeared(cluster, where, o)
	case going && !before.going:
		j.checkGap(cluster, where, o)
		j.copyWent(cluster, where, o)
	case where.kind == claims && o.retained() && !before.last.retained():
		j.claimRetained(cluster, where, o)
	case where.kind == deployments:
		j.compareTemplates(cluster, where, before.last, o)
	}
}

func (j *judge) copyAppeared(cluster *server, where slot, o *object) {
	if !where.kind.isWorkload() {
		return
	}
	// The copy was there before another cluster was read, and is there after it. So the two overlapped.
	overlaps := slices.ContainsFunc(j.clusters, func(other *server) bool { return other != cluster && j.runs(other, where, o.life()) })
	if overlaps {
		still := j.read(cluster, where)
		overlaps = still != nil && still.GetUID() == o.GetUID()
		j.catchUp(where)
		j.catchUp(where.home())
	}

	j.ledger.Lock()
	defer j.ledger.Unlock()
	l := j.ledger.lives[o.life()]
	l.copies.Insert(o.GetUID())
	switch fannedOut, failedOver := j.excuses(l); {
	case !overlaps || l.unguarded || fannedOut:
	case !failedOver:
		j.find(inTwoClusters, where, "life %d started in %s", o.life(), cluster.target)
	// A cluster that is cut off does not hear of a new fence.
	case !slices.ContainsFunc(j.ledger.placesSince(l, j.ledger.partition.began.Add(-inFlight)), func(p place) bool { return !policies[p.label].fence }):
		j.find(notFenced, where, "life %d started in %s", o.life(), cluster.target)
	}
	if where.kind.runsOnce() && l.copies.Len() > 1 && !l.unguarded {
		j.find(ranTwice, where, "life %d started again in %s", o.life(), cluster.target)
	}
}

func (j *judge) read(cluster *server, where slot) *object {
	o, err := cluster.get(where)
	j.trouble(err)
	return o
}

// runs reports whether a live read finds the workload, or a Pod that its deletion had to wait for.
func (j *judge) runs(cluster *server, where slot, life int) bool {
	if copied := j.read(cluster, where); copied != nil && copied.life() == life {
		return true
	}
	child := j.read(cluster, childOf(where))
	if child == nil || child.life() != life {
		return false
	}
	j.ledger.Lock()
	defer j.ledger.Unlock()
	return !j.ledger.removed.Has(child.parent()) && child.ownedBy(child.parent()) && child.deleting() &&
		deletionBegan(child).Sub(child.GetCreationTimestamp().Time) > unnoticed
}

func deletionBegan(pod *object) time.Time {
	return pod.GetDeletionTimestamp().Add(-time.Duration(*pod.GetDeletionGracePeriodSeconds()) * time.Second)
}

// compareTemplates allows a later edit's mark, and no other change.
func (j *judge) compareTemplates(cluster *server, where slot, before, after *object) {
	oldEdit, oldRest := splitTemplate(before)
	newEdit, newRest := splitTemplate(after)
	var restored bool
	j.ledger.with(func() { restored = j.ledger.lives[after.life()].restored })
	if newEdit < oldEdit && !restored || newRest != oldRest {
		j.find(rolled, where, "life %d in %s, from edit %d, %s, to edit %d, %s", after.life(), cluster.target, oldEdit, oldRest, newEdit, newRest)
	}
}

func splitTemplate(deployment *object) (edit int, rest string) {
	template := func(fields ...string) []string { return append([]string{"spec", "template", "metadata"}, fields...) }
	annotations, _, _ := unstructured.NestedStringMap(deployment.UnstructuredContent(), template("annotations")...)
	edit, _ = strconv.Atoi(annotations[annotationEdit])
	delete(annotations, annotationEdit)
	return edit, fmt.Sprint(annotations, deployment.Field(".spec.template.metadata.labels"), deployment.Field(".spec.template.spec"))
}

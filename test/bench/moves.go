package main

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// movesAndStages times what a move and a stage add. A stand-in reports each copy as ready at once, so the Pods' own start takes no time.
func movesAndStages(r *rig) {
	r.freshFleet(func(workspace load, f fleet) {
		for _, m := range f {
			defer startController(connect(m.Config())).Stop()
		}
		for _, count := range []int{1, 100} {
			for _, overlap := range []string{"Auto", api.OverlapNever} {
				r.timeMoves(workspace.part(strings.ToLower(fmt.Sprint("move-", overlap, count)), count, 1), f, overlap)
			}
			r.timeStages(workspace.part(fmt.Sprint("staged-", count), count, 1), f)
		}
	})
}

// timeMoves takes a Namespace round the clusters. A move is over when its record has gone.
func (r *rig) timeMoves(l load, f fleet, overlap string) {
	to := func(m *member) object {
		return object{"overlap": overlap, "clusters": []any{object{"selector": object{"matchLabels": object{"name": m.name}}}}}
	}
	rollouts := l.up.observeRollouts(1)
	defer rollouts.stop()
	l.create(l.up.createPlacement(l.name, to(f[0])))
	for run := range *runs {
		rollouts.awaitAll(l)
		r.rest()
		next := f[(run+1)%len(f)]
		r.results.add(fmt.Sprintf("a move of %d Deployments with overlap: %s, s", l.count, overlap), agentName, seconds(func() {
			l.up.patch(api.Placements, "", l.name, object{"spec": to(next)})
			for over := false; !over; time.Sleep(breather) {
				marks := got(l.up.Resource(namespaces).Get(ctx, l.namespaceOf(0), metav1.GetOptions{})).GetAnnotations()
				over = marks[api.AnnotationPlaced] == next.name && marks[api.AnnotationMoves] == ""
			}
		}))
	}
}

// timeStages times an edit of each Deployment in a Namespace until all three clusters have rolled it out, with and without stages.
func (r *rig) timeStages(l load, f fleet) {
	const soak, stages = time.Second, 2
	rollouts := l.up.observeRollouts(len(f))
	defer rollouts.stop()
	l.create(l.up.createPlacement(l.name, object{"mode": api.ModeEach}))
	rollouts.awaitAll(l)
	generation := int64(1)
	edit := func(rollout any) float64 {
		l.up.patch(api.Placements, "", l.name, object{"spec": object{"rollout": rollout}})
		time.Sleep(3 * stages * soak) // The present state goes through new stages too.
		generation++
		return seconds(func() {
			each(l.count, func(i int) { l.edit(i, generation) })
			each(l.count, func(i int) { rollouts.await(l.nameOf(i), generation) })
		})
	}
	for range *runs {
		atOnce, staged := edit(nil), edit(stagesBy("name", soak.String(), f[0].name, f[1].name))
		r.results.add(fmt.Sprintf("an edit of %d Deployments in three clusters at once, s", l.count), agentName, atOnce)
		r.results.add(fmt.Sprintf("what a stage adds to that and its soak, with %d Deployments, s", l.count), agentName, (staged-atOnce)/stages-soak.Seconds())
	}
}

package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/sync/reports"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// sumTime, for each cluster that runs an original, separates two writes of what they have reported. All of them see each write.
const sumTime = 10 * time.Millisecond

// sharing does what is different for an original that several clusters run. Package plan says why.
type sharing struct {
	reports *reports.Reports
	target  string
}

// sharingMemo is its part of a Memo.
type sharingMemo struct {
	// holding and releasing are since when a write has been left to others, and summed is the time of the last write for them.
	holding, releasing, summed time.Time
	// left says that this agent has tried to take its finalizer off.
	left bool
}

func (s sharing) factsOf(o *object, since *time.Time) plan.Sharing {
	*since = cmp.Or(*since, time.Now())
	return plan.Sharing{Target: s.target, Holders: api.Holders(o.original.Finalizers), Peers: o.location.Peers, Waited: time.Since(*since)}
}

// holders returns the clusters whose finalizers this agent is to put on an original that lacks its own, or else queue.ErrWaiting.
func (s sharing) holders(o *object) ([]string, error) {
	if !o.location.Chosen && o.resource.Role != kinds.Dependency { // It stays against its label, and the others may not.
		return []string{s.target}, nil
	}
	clusters, wait := s.factsOf(o, &o.Memo.shared.holding).Hold()
	if o.After(wait); wait > 0 {
		return nil, queue.ErrWaiting
	}
	return clusters, nil
}

// hold puts some clusters' finalizers on an original, provided that it has not changed.
func (s sharing) hold(ctx context.Context, o *object, clusters []string) error {
	originals, finalizers := o.resource.Upstream, o.original.Content.GetFinalizers()
	for _, cluster := range clusters {
		finalizers = append(finalizers, api.Finalizer(cluster))
	}
	if err := o.setOriginal(originals.SetMetadata(ctx, o.original.Object, "finalizers", finalizers)); err != nil || len(finalizers) <= api.SmallFleet {
		return err
	}
	// kcp's record of who wrote each finalizer is larger than the finalizer, and nothing needs it.
	return o.setOriginal(originals.Disown(ctx, o.original, fieldpath.MakePathOrDie("metadata", "finalizers")))
}

// heldForIt reports whether this cluster's finalizer is good without asking kcp. It may be that of another agent's write, and then
// a hundred clusters would ask at once. A copy that comes too late runs beside the others', as it may without a fence.
func (s sharing) heldForIt(o *object) bool {
	return o.location.Chosen && o.location.Peers != nil && o.location.FenceAfter == 0 && !o.Memo.shared.left
}

// standsInTheWay reports whether this cluster would have to write an original's status, but cannot make a copy. Another agent has put
// its finalizer on.
func (s sharing) standsInTheWay(o *object) bool {
	return o.hindered && o.copy == nil && o.location.Chosen && o.location.Peers != nil && o.location.Speaker == nil && workspace.Holds(o.original.Object, s.target)
}

// report keeps this cluster's report up to date. A Speaker below api.ProtocolFleet reads it on the original. The Speaker itself
// reports only where others need to know how ready it is.
func (s sharing) report(ctx context.Context, o *object) error {
	var status, annotation string
	switch speaker := o.location.Speaker; {
	case speaker == nil && !o.location.Gradual:
	case speaker == nil || speaker.Current:
		status = translate.Report(partOfSum(o))
	default:
		annotation = translate.Report(copyStatus(o))
	}
	if err := s.reports.Write(ctx, o.Ref, o.original.UID, status, false); err != nil || annotation == annotatedReport(o, s.target) {
		return err
	}
	var value *string
	if annotation != "" {
		value = &annotation
	}
	// Other clusters write theirs at the same time, so the patch names no resource version.
	return o.setOriginal(o.resource.Upstream.Merge(ctx, o.original.Object, map[string]any{
		"metadata": map[string]any{"uid": o.original.UID, "annotations": map[string]*string{api.ReportPrefix + s.target: value}},
	}))
}

// partOfSum returns the copy's status, with the replicas that it counts against if those are this cluster's own.
func partOfSum(o *object) map[string]any {
	status := copyStatus(o)
	if len(o.resource.PodSpecs) > 0 && !o.location.Placed.Splits() && (o.location.Frozen || o.copyHas(api.AnnotationOverridden)) {
		translate.NoteDesired(status, o.original.Content, o.copy.Content)
	}
	return status
}

func annotatedReport(o *object, cluster string) string {
	text, _, _ := unstructured.NestedString(o.original.Content.Object, "metadata", "annotations", api.ReportPrefix+cluster)
	return text
}

// sum returns the copy's status with the reports of the other clusters added.
func (s sharing) sum(o *object) (map[string]any, error) {
	own := partOfSum(o)
	if o.location.Peers == nil && o.copyHas(api.AnnotationOverridden) && !o.scaled {
		return translate.Sum(o.original.Content, own, nil, nil, !o.location.Placed.Splits()), nil
	} else if o.location.Peers == nil || o.resource.Role == kinds.Dependency || len(own) == 0 {
		return copyStatus(o), nil
	}
	read, err := s.read(o)
	if err != nil {
		return nil, err
	}
	reportOf := func(cluster string) string { return cmp.Or(annotatedReport(o, cluster), read(cluster).Status) }
	return translate.Sum(o.original.Content, own, o.location.Peers, reportOf, !o.location.Placed.Splits()), nil
}

func (s sharing) read(o *object) (func(cluster string) api.ClusterReportSpec, error) {
	o.reads = true
	return s.reports.Read(o.Ref, o.original.UID)
}

// tooSoon reports whether a write for the other clusters must wait, and has the object come back when it need not.
func (s sharing) tooSoon(o *object) bool {
	rest := time.Duration(len(o.location.Peers))*sumTime - time.Since(o.Memo.shared.summed)
	o.After(rest)
	return rest > 0
}

// release lets go of a deleted original whose copy has gone.
func (s sharing) release(ctx context.Context, o *object) error {
	leaving := translate.Leaving{Target: s.target, Deleted: true}
	part, others, rest := s.factsOf(o, &o.Memo.shared.releasing).Release()
	switch o.After(rest); part {
	case plan.ReportGone:
		return s.reports.Write(ctx, o.Ref, o.original.UID, "", true)
	case plan.Collect:
		read, err := s.read(o)
		if err != nil {
			return err
		}
		gone := slices.DeleteFunc(slices.Clone(others), func(cluster string) bool { return !read(cluster).Gone })
		if len(gone) == 0 || len(gone) < len(others) && s.tooSoon(o) {
			return nil
		}
		if o.Memo.shared.summed, leaving.Also = time.Now(), gone; len(gone) < len(others) {
			leaving.Target = gone[0] // This cluster stays for the rest.
		}
	}
	return o.setOriginal(o.resource.Release(ctx, o.original, leaving))
}

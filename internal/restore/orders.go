package restore

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// order is what a change upstream may ask of the cluster.
type order int

const (
	// noOrder is one of the changes that agents themselves make for every object.
	noOrder order = iota
	// specEdit raises the generation that the copy records. So the copy itself shows if a restore loses it.
	specEdit
	// otherOrder leaves no such sign, and must be covered by a checkpoint before it is carried out.
	otherOrder
)

// classify takes the copy, which may be nil, and the annotation that the agent shows of it upstream, if any.
func classify(c watch.Change, copied *watch.Object, target, shown string) order {
	before, after := c.Before, c.After
	switch {
	case c.Listed:
		return otherOrder
	case (before == nil || after == nil) && (workspace.MirrorOf(c.Latest()) != nil || strings.HasPrefix(c.Latest().Name, api.AnchorName(""))):
		return noOrder
	case c.CameOrWent() || before.Deleting != after.Deleting || generation(before) == 0 || generation(after) == 0,
		finalizersOrder(before, after, target),
		before.Text("metadata.labels") != after.Text("metadata.labels") || workspace.LabelOf(before) != workspace.LabelOf(after):
		return otherOrder
	case generation(after) > generation(before) && workspace.Linked(after, copied) && generation(after) > copiedGeneration(copied):
		return specEdit
	case generation(after) != generation(before) || before.Text("metadata.ownerReferences") != after.Text("metadata.ownerReferences"),
		after.Mentions("readinessGates"), // Their conditions go down from a Pod's status.
		before.Text("metadata.annotations") != after.Text("metadata.annotations") && !maps.Equal(usersAnnotations(before, shown), usersAnnotations(after, shown)):
		return otherOrder
	}
	return noOrder
}

// onlyRollsOut reports whether a Namespace's change is a step of its rollout. That only lets edits pass which have their own checkpoints.
func onlyRollsOut(c watch.Change) bool {
	if c.Listed || c.CameOrWent() {
		return false
	}
	before, _ := c.Before.Mark(api.AnnotationRollout)
	after, _ := c.After.Mark(api.AnnotationRollout)
	return before != after && c.Before.Deleting == c.After.Deleting && c.Before.Text("metadata.labels") == c.After.Text("metadata.labels") &&
		maps.Equal(usersAnnotations(c.Before, ""), usersAnnotations(c.After, ""))
}

// finalizersOrder reports whether the finalizers have changed in a way that could ask for something. That another cluster has come
// to hold an object asks for nothing.
func finalizersOrder(before, after *watch.Object, target string) bool {
	had, has := sets.New(workspace.FinalizersWithout(before, target)...), sets.New(workspace.FinalizersWithout(after, target)...)
	added := has.Difference(had).UnsortedList()
	return !has.IsSuperset(had) || len(api.Holders(added)) < len(added)
}

// usersAnnotations leaves out those in which agents report.
func usersAnnotations(o *watch.Object, shown string) map[string]string {
	annotations := o.Decode().GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, api.ReportPrefix) || slices.Contains([]string{shown, api.AnnotationAllocated, api.AnnotationStarted, api.AnnotationApplied, api.AnnotationRollout}, key)
	})
	return annotations
}

// generation is zero for a kind that has none, and for an object whose content is not cached.
func generation(o *watch.Object) int64 {
	number, _ := strconv.ParseInt(o.Text("metadata.generation"), 10, 64)
	return number
}

var copiedGenerationPath = "metadata.annotations." + strings.ReplaceAll(api.AnnotationUpstreamGeneration, ".", `\.`)

// copiedGeneration returns that of the original from which a copy was last applied.
func copiedGeneration(copied *watch.Object) int64 {
	number, _ := strconv.ParseInt(copied.Text(copiedGenerationPath), 10, 64)
	return number
}

// lostEdit reports whether a copy has had an edit that its original lacks.
func lostEdit(original, copied *watch.Object) bool {
	return workspace.Linked(original, copied) && generation(original) > 0 && generation(original) < copiedGeneration(copied)
}

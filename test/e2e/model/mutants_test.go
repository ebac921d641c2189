//go:build soak

package model

import (
	"slices"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// mutant is an agent with one piece of source replaced, and the rule that must catch it.
type mutant struct {
	name     string
	caughtBy rule
	harness.Mutation
}

func mutation(file, old, replacement string) harness.Mutation {
	return harness.Mutation{File: "internal/" + file, Old: old, New: replacement}
}

// One for each promise, in their order, and then those for finalizers, mirrors and deleted dependencies.
var mutants = []mutant{
	{"absence is an order", sweptEarly, mutation("rules/plan/plan.go", "return Orphan\n", "return Drop\n")},
	{"a move deletes a claim", claimDeleted, mutation("rules/plan/plan.go", "return Retain\n", "return Stop\n")},
	{"a cluster does not wait for the other", inTwoClusters, mutation("rules/plan/plan.go", "return WaitForHolder\n", "return Sync\n")},
	{"what ran runs again", ranTwice, mutation("rules/plan/plan.go", "return f.spent()\n", "return Sync\n")},
	{"a restart makes Deployments anew", stopped, mutation("controller/workload/controller.go", "	case plan.Sync:\n", `case plan.Sync:
		if o.copy != nil && o.Resource == "deployments.apps" && o.Memo.repairs == (controller.Repairs{}) {
			return c.removal.deleteCopy(ctx, o, "")
		}
	`)},
	{"a Namespace's label places its Secrets", secretExposed, mutation("rules/placement/placement.go", "if o.Listed &&", "if o.Resource == kinds.Secrets ||")},
	{"each start injects something else", rolled, mutation("controller/workload/translation.go", "	source, kind := o.original.Content, o.resource.Kind\n", `source, kind := o.original.Content.DeepCopy(), o.resource.Kind
		if source.GetKind() == "Deployment" && t.accounts.Get(o.Namespace, "default") != nil {
			template := source.Object["spec"].(map[string]any)["template"].(map[string]any)
			template["metadata"].(map[string]any)["labels"].(map[string]any)["started"] = t.accounts.Get(o.Namespace, "default").Seen.Format("150405.000")
		}
	`)},

	{"finalizers hold nothing", backupCutShort, mutation("rules/kinds/kinds.go", "return !k.IsPod && slices", "return false && slices")},
	{"a mirror's word is enough", strangerTouched, mutation("controller/mirror/observer.go", "true, maker.Object != nil ||", "true, p.mirror != nil ||")},
	{"a child goes with its mirror's owner", childDeleted, mutation("rules/plan/mirror.go", "	case child == nil ||", "	case child != nil && !child.Shown:\n return DeleteChild\n	case child == nil ||")},
}

func TestEachBrokenPromiseIsCaught(t *testing.T) {
	catchEach(t, mutants, script{namespaces: 3, operations: 3000, perSecond: 30}, (*world).play)
}

// catchEach gives each mutant a workspace of its own, and a round that ends when it is caught.
func catchEach(t *testing.T, mutants []mutant, s script, round func(*world, script)) {
	env := harness.New(t)
	clusters := threeClusters(env)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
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

func TestDeletedDependencyThatStaysIsCaught(t *testing.T) {
	env := harness.New(t)
	mutant := env.BuildMutant(mutation("rules/plan/plan.go", "&& f.Copy.OriginalDeleted:", "&& false:"))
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

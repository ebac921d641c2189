//go:build soak

package model

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// mutant is an agent with one piece of source replaced, and the rule that must catch it.
type mutant struct {
	name           string
	file, old, new string
	caughtBy       rule
}

// One for each promise, in their order.
var mutants = []mutant{
	{
		name: "absence is an order", caughtBy: sweptEarly, file: "internal/rules/plan/plan.go",
		old: "return Orphan\n", new: "return Drop\n",
	},
	{
		name: "a move deletes a claim", caughtBy: claimDeleted, file: "internal/rules/plan/plan.go",
		old: "return Retain\n", new: "return Stop\n",
	},
	{
		name: "a cluster does not wait for the other", caughtBy: inTwoClusters, file: "internal/rules/plan/plan.go",
		old: "return WaitForHolder\n", new: "return Sync\n",
	},
	{
		name: "what ran runs again", caughtBy: ranTwice, file: "internal/rules/plan/plan.go",
		old: "return f.spent()\n", new: "return Sync\n",
	},
	{
		name: "a restart makes Deployments anew", caughtBy: stopped, file: "pkg/syncer/down.go",
		old: "change := p.live.compare(want)\n",
		new: `if p.live.exists() && p.live.GetKind() == "Deployment" && p.memo.applied.Version == "" {
				return p.drop(ctx)
			}
			change := p.live.compare(want)
		`,
	},
	{
		name: "a Namespace's label places its Secrets", caughtBy: secretExposed, file: "pkg/syncer/placement.go",
		old: "if p.cluster.apis.all()[p.key.resource].synced &&", new: "if p.key.resource == kinds.Secrets ||",
	},
	{
		name: "each start injects something else", caughtBy: rolled, file: "pkg/syncer/down.go",
		old: "source := p.original\n",
		new: `source := p.original.DeepCopy()
			if source.GetKind() == "Deployment" {
				session := fmt.Sprintf("%p", p.session)
				_ = unstructured.SetNestedField(source.Object, session, "spec", "template", "metadata", "annotations", "session")
			}
		`,
	},
}

func TestEachBrokenPromiseIsCaught(t *testing.T) {
	env := harness.New(t)
	second := env.WithNewCluster()
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			first := env.For(t).WithNewWorkspace()
			w := newWorld(t, first, second.For(t), m.build(t, first))
			catch := func() int {
				return slices.IndexFunc(w.judge.found(), func(f finding) bool { return f.rule == m.caughtBy })
			}
			s := script{namespaces: 3, operations: 3000, perSecond: 30}
			w.populate(s)
			w.play(s, func() bool { return catch() >= 0 })
			if catch() < 0 {
				t.Fatalf("%d operations did not show that %s; the findings are %v", w.tally.operations, m.caughtBy, w.judge.found())
			}
			t.Logf("caught after %d operations: %s", w.tally.operations, w.judge.found()[catch()])
		})
	}
}

// build uses an overlay, so the checkout stays as it is.
func (m mutant) build(t *testing.T, env *harness.Env) (binary string) {
	source, err := lab.SourceDir()
	must(t, err)
	path := filepath.Join(source, m.file)
	text, err := os.ReadFile(path)
	must(t, err)
	if n := strings.Count(string(text), m.old); n != 1 {
		t.Fatalf("%s has %q %d times, not once: bring the mutant up to date", m.file, m.old, n)
	}
	mutated := env.File("mutated.go", strings.Replace(string(text), m.old, m.new, 1))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutated}})
	must(t, err)
	binary = filepath.Join(t.TempDir(), "syncer")
	_, err = lab.Output(env.Lab.Command("go", "build", "-C", source, "-overlay", env.File("overlay.json", string(overlay)), "-o", binary, "./cmd/syncer"))
	must(t, err)
	return binary
}

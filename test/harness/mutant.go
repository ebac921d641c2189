package harness

import (
	"encoding/json"
	"strconv"

	"github.com/kcp-syncer/syncer/test/lab"
	"github.com/kcp-syncer/syncer/test/mutants"
)

// Mutation replaces one piece of the agent's source.
type Mutation = mutants.Mutation

// BuildMutant returns the name of a new program in the lab. It uses an overlay, so the checkout stays as it is.
func (e *Env) BuildMutant(m Mutation) string {
	t := e.t
	t.Helper()
	source, err := lab.SourceDir()
	must(t, err)
	path, text, err := m.Apply(source)
	must(t, err)
	mutated := e.File("mutated.go", text)
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutated}})
	must(t, err)
	name := "mutant-" + e.Workspace.LogicalCluster
	_, err = lab.Output(e.Lab.Command("go", "build", "-C", source, "-race="+strconv.FormatBool(raceEnabled()),
		"-overlay", e.File("overlay.json", string(overlay)), "-o", e.Lab.Bin(name), "./cmd/syncer"))
	must(t, err)
	return name
}

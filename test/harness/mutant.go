package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Mutation replaces one piece of the agent's source.
type Mutation struct{ File, Old, New string }

// BuildMutant returns the name of a new program in the lab. It uses an overlay, so the checkout stays as it is.
func (e *Env) BuildMutant(m Mutation) string {
	t := e.t
	t.Helper()
	source, err := lab.SourceDir()
	must(t, err)
	path := filepath.Join(source, m.File)
	text, err := os.ReadFile(path)
	must(t, err)
	if n := strings.Count(string(text), m.Old); n != 1 {
		t.Fatalf("%s has %q %d times, not once: bring the mutant up to date", m.File, m.Old, n)
	}
	mutated := e.File("mutated.go", strings.Replace(string(text), m.Old, m.New, 1))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutated}})
	must(t, err)
	name := "mutant-" + e.Workspace.LogicalCluster
	_, err = lab.Output(e.Lab.Command("go", "build", "-C", source, "-race="+strconv.FormatBool(raceEnabled()),
		"-overlay", e.File("overlay.json", string(overlay)), "-o", e.Lab.Bin(name), "./cmd/syncer"))
	must(t, err)
	return name
}

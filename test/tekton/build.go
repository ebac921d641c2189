// Package tekton builds Tekton Pipelines from its source, and installs it for the tests and the demo. The module in
// test/lab/servers/tekton pins the version. The programs are Tekton's own, and so are the manifests, apart from the
// names of images.
package tekton

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kcp-syncer/syncer/test/lab"
)

const project = "github.com/tektoncd/pipeline"

// Release is a build of Tekton.
type Release struct{ dir string }

// Build returns the release, which it compiles on first use. Call it before lab.Main, since nothing can be
// downloaded beside a node.
func Build() (Release, error) {
	source, err := lab.SourceDir()
	if err != nil {
		return Release{}, err
	}
	module := filepath.Join(source, "test", "lab", "servers", "tekton")
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return Release{}, err
	}
	digest := sha256.Sum256(pins)
	dir, err := lab.Cached(fmt.Sprintf("tekton-%x", digest[:4]), func(dir string) error { return compile(module, dir) })
	return Release{dir}, err
}

func compile(module, dir string) error {
	build := exec.Command("go", "build", "-C", module, "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "tool")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := lab.Output(build); err != nil {
		return err
	}
	source, err := lab.Output(exec.Command("go", "list", "-C", module, "-m", "-f", "{{.Dir}}", project))
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(source, "config")))
}

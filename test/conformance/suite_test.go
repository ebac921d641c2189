//go:build conformance

package conformance

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kcp-syncer/syncer/test/lab"
)

// registries makes the specs name the lab's images.
const (
	registry   = "lab.invalid/e2e"
	registries = "{promoterE2eRegistry: " + registry + ", gcRegistry: " + registry + "}"
)

// suite is a build of the module in ./specs: the specs, and agnhost, the program that their Pods run.
type suite struct{ dir string }

func buildSuite() (suite, error) {
	pins, pinsErr := os.ReadFile("specs/go.mod")
	source, sourceErr := os.ReadFile("specs/specs_test.go")
	if err := errors.Join(pinsErr, sourceErr); err != nil {
		return suite{}, err
	}
	digest := sha256.Sum256(append(pins, source...))
	dir, err := lab.Cached(fmt.Sprintf("conformance-%x", digest[:4]), func(dir string) error {
		for _, args := range [][]string{{"test", "-C", "specs", "-c", "-vet=off", "-o", dir}, {"build", "-C", "specs", "-o", dir, "tool"}} {
			build := exec.Command("go", args...)
			build.Env = append(os.Environ(), "CGO_ENABLED=0")
			if _, err := lab.Output(build); err != nil {
				return err
			}
		}
		return nil
	})
	return suite{dir}, err
}

func (s suite) specs() string { return filepath.Join(s.dir, "specs.test") }

func (s suite) importImages(node *lab.Node) error {
	return errors.Join(
		node.Import(lab.Image{Name: registry + "/agnhost:2.56", Files: map[string]string{"/agnhost": filepath.Join(s.dir, "agnhost")}, Entrypoint: []string{"/agnhost"}}),
		node.Import(lab.Image{Name: registry + "/pause:3.10.1"}))
}

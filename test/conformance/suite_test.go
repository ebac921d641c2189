//go:build conformance

package conformance

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kcp-syncer/syncer/test/lab"
)

// suite is a build of the module in ./specs: the specs, and the programs that their Pods run.
type suite struct{ dir string }

// buildSuite builds the specs with a tag, which may be empty.
func buildSuite(tag string) (suite, error) {
	files, err := filepath.Glob("specs/*")
	if err != nil {
		return suite{}, err
	}
	sources := []byte(tag)
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return suite{}, err
		}
		sources = append(sources, source...)
	}
	digest := sha256.Sum256(sources)
	dir, err := lab.Cached(fmt.Sprintf("conformance-%x", digest[:4]), func(dir string) error {
		flags := []string{"-C", "specs", "-tags=" + tag, "-ldflags=-s -w", "-o", dir}
		for _, args := range [][]string{append(append([]string{"test"}, flags...), "-c", "-vet=off"), append(append([]string{"build"}, flags...), "tool")} {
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

func (s suite) program(name string) string { return filepath.Join(s.dir, name) }

// listedSpec matches a line of --list-tests, which has a spec's file and line, and then its name.
var listedSpec = regexp.MustCompile(`\.go:\d+: (.*\[Conformance\].*)`)

// names returns those of all conformance specs that the build has.
func (s suite) names() ([]string, error) {
	list, err := lab.Output(exec.Command(s.program("specs.test"), "--list-tests"))
	var names []string
	for _, match := range listedSpec.FindAllStringSubmatch(list, -1) {
		names = append(names, strings.TrimSpace(match[1]))
	}
	return names, err
}

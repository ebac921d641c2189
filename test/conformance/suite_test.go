//go:build conformance

package conformance

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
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

// importImages has busybox stand in for all but agnhost. Each gets a command, and so an ID, of its own.
func (s suite) importImages(env *harness.Env) error {
	cert, key, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return err
	}
	agnhost := filepath.Join(s.dir, "agnhost")
	files := map[string]string{
		"/agnhost": agnhost, "/agnhost-2": agnhost, "/localhost.crt": env.File("tls.crt", string(cert)), "/localhost.key": env.File("tls.key", string(key)),
	}
	images := []lab.Image{
		{Name: "agnhost:2.56", Files: files, Entrypoint: []string{"/agnhost"}, Command: []string{"pause"}},
		{Name: "busybox:1.37.0-1", Command: []string{"sh"}},
		{Name: "pause:3.10.1"},
	}
	for _, name := range []string{"httpd:2.4.38-4", "httpd:2.4.39-4", "nginx:1.14-4", "nginx:1.15-4"} {
		const root = "/usr/local/apache2/htdocs"
		serve := fmt.Sprintf("mkdir -p %s; echo %s > %[1]s/index.html; trap 'exit 0' TERM; httpd -f -h %[1]s & wait", root, name)
		images = append(images, lab.Image{Name: name, Command: []string{"sh", "-c", serve}})
	}
	for _, image := range images {
		image.Name, image.Root = registry+"/"+image.Name, true
		if err := env.Lab.Node.Import(image); err != nil {
			return err
		}
	}
	return nil
}

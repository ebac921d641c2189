//go:build conformance

package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// registries makes the specs name the lab's images.
const (
	registry   = "lab.invalid/e2e"
	registries = "{promoterE2eRegistry: " + registry + ", gcRegistry: " + registry + "}"
)

// library matches a path in what ldd prints.
var library = regexp.MustCompile(`/\S+`)

// tools has the files of the machine's programs that the specs call in Pods.
type tools struct{ shell, network map[string]string }

func findTools() (tools, error) {
	shell, shellErr := withShell()
	network, networkErr := withShell("curl", "dig", "getent", "nc", "nslookup")
	return tools{shell, network}, cmp.Or(shellErr, networkErr)
}

// withShell returns the files of some programs, and of bash.
func withShell(programs ...string) (map[string]string, error) {
	files := map[string]string{}
	for _, name := range append(programs, "bash") {
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, fmt.Errorf("the specs need %s; docs/internals/development.md lists the packages", name)
		}
		files["/bin/"+name] = path
		libraries, err := lab.Output(exec.Command("ldd", path))
		if err != nil {
			return nil, err
		}
		for _, path := range library.FindAllString(libraries, -1) {
			files[path] = path
		}
	}
	// The shell of a static busybox would run its own nc and nslookup, whatever the PATH has. It also drops a variable with a dash in its name.
	files["/bin/sh"] = files["/bin/bash"]
	return files, nil
}

// images returns stand-ins for those that the specs name, which cannot be pulled. Each has a command, and so an ID, of its own.
func (s suite) images(env *harness.Env, programs tools) ([]lab.Image, error) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	agnhost := map[string]string{
		"/agnhost": s.program("agnhost"), "/agnhost-2": s.program("agnhost"),
		"/localhost.crt": env.File("tls.crt", string(cert)), "/localhost.key": env.File("tls.key", string(key)),
	}
	maps.Copy(agnhost, programs.network)
	return []lab.Image{
		{Name: "agnhost:2.56", Files: agnhost, Entrypoint: []string{"/agnhost"}, Command: []string{"pause"}},
		{Name: "busybox:1.37.0-1", Files: programs.shell, Command: []string{"sh"}},
		{Name: "jessie-dnsutils:1.7", Files: programs.network, Command: []string{"bash"}},
		{Name: "nonewprivs:1.3", Files: map[string]string{"/bin/nnp": s.program("nonewprivs")}, SetUID: "/bin/nnp", Command: []string{"nnp"}},
		{Name: "pause:3.10.1"},
		webServer("httpd:2.4.38-4", "index.html", "httpd 2.4.38"),
		webServer("httpd:2.4.39-4", "index.html", "httpd 2.4.39"),
		webServer("nginx:1.14-4", "index.html", "nginx 1.14"),
		webServer("nginx:1.15-4", "index.html", "nginx 1.15"),
		webServer("nautilus:1.7", "data.json", `{"image": "nautilus.jpg"}`),
	}, err
}

// webServer serves one file on port 80.
func webServer(name, file, content string) lab.Image {
	const root = "/usr/local/apache2/htdocs"
	serve := fmt.Sprintf("mkdir -p %s; echo '%s' > %[1]s/%[3]s; trap 'exit 0' TERM; httpd -f -h %[1]s & wait", root, content, file)
	return lab.Image{Name: name, Command: []string{"sh", "-c", serve}}
}

func (s suite) importImages(env *harness.Env, programs tools) error {
	images, err := s.images(env, programs)
	for _, image := range images {
		image.Name, image.Root = registry+"/"+image.Name, true
		for _, node := range env.Lab.Nodes() {
			err = errors.Join(err, node.Import(image))
		}
	}
	return err
}

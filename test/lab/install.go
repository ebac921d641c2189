package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// These variables name programs to use instead of the pinned ones.
const kcpVariable, frontProxyVariable = "KCP_BIN", "KCP_FRONT_PROXY_BIN"

// goServer is a server that is built from source. Its version is pinned by the module in servers/MODULE, which
// keeps its dependencies apart from the syncer's.
type goServer struct {
	name, module, pkg, ldflags string
}

const (
	pinnedKCPVersion = "0.26.0"
	// Without these stamps kcp reports no version, and some clients then refuse it.
	kcpStamps = "-X k8s.io/component-base/version.gitVersion=v1.31.0+kcp-v" + pinnedKCPVersion +
		" -X k8s.io/component-base/version.gitMajor=1" +
		" -X k8s.io/component-base/version.gitMinor=31"
)

var (
	etcdServer       = goServer{name: "etcd", module: "etcd", pkg: "go.etcd.io/etcd/server/v3"}
	kcpServer        = goServer{name: "kcp", module: "kcp", pkg: "github.com/kcp-dev/kcp/cmd/kcp", ldflags: kcpStamps}
	frontProxyServer = goServer{name: "kcp-front-proxy", module: "kcp", pkg: "github.com/kcp-dev/kcp/cmd/kcp-front-proxy", ldflags: kcpStamps}
	kubeRouterServer = goServer{name: "kube-router", module: "kube-router", pkg: "github.com/cloudnativelabs/kube-router/v2/cmd/kube-router"}
)

// SourceDir returns the root of the checkout that holds the working directory.
func SourceDir() (string, error) {
	return Output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
}

// install puts every program into the lab's bin folder. It runs before any server, and outside the sandbox,
// from where nothing can be downloaded.
func (l *Lab) install(opts Options) error {
	source, err := SourceDir()
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(l.Bin("syncer")), 0o755); err != nil {
		return err
	}
	if err := l.installKubernetes(opts.Node); err != nil {
		return err
	}
	if opts.TestTools {
		if err := l.installTestTools(source, opts.Node); err != nil {
			return err
		}
	}
	if opts.Released {
		if err := l.installReleased(source); err != nil {
			return err
		}
	}
	if err := l.installGoServer(source, etcdServer); err != nil {
		return err
	}
	if opts.Node {
		if err := l.installGoServer(source, kubeRouterServer); err != nil {
			return err
		}
	}
	if err := l.linkOr("kcp", kcpVariable, func() error { return l.installKCP(source, opts) }); err != nil {
		return err
	}
	return l.linkOr("syncer", "SYNCER_BIN", func() error { return l.buildSyncer(source, opts) })
}

func (l *Lab) installKCP(source string, opts Options) error {
	build := func() error { return l.installGoServer(source, kcpServer) }
	if opts.CurrentKCP {
		return l.installKCPReleaseOr(build)
	}
	return build()
}

func (l *Lab) installTestTools(source string, withNode bool) error {
	if err := l.installHelm(); err != nil {
		return err
	}
	if withNode {
		if err := l.installCoreDNS(); err != nil {
			return err
		}
	}
	if os.Getenv(kcpVariable) != "" && os.Getenv(frontProxyVariable) == "" {
		return nil // The pinned front proxy would not match, and StartShardedKCP says so.
	}
	return l.linkOr(frontProxyServer.name, frontProxyVariable, func() error { return l.installGoServer(source, frontProxyServer) })
}

func (l *Lab) buildSyncer(source string, opts Options) error {
	say("building the syncer")
	args := []string{"build", "-C", source, "-race=" + strconv.FormatBool(opts.Race), "-o", l.Bin("syncer")}
	if opts.Node {
		// Its image has no C library. Turning cgo off would lose the race detector, and all that the tests have compiled.
		args = append(args, "-ldflags=-linkmode=external -extldflags=-static")
	}
	return l.show("go", append(args, "./cmd/syncer")...)
}

// linkOr takes the program that an environment variable names, and otherwise installs it.
func (l *Lab) linkOr(name, variable string, install func() error) error {
	path := os.Getenv(variable)
	if path == "" {
		return install()
	}
	path, err := exec.LookPath(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	say("using %s as %s, because %s is set", path, name, variable)
	return os.Symlink(path, l.Bin(name))
}

func (l *Lab) installGoServer(source string, s goServer) error {
	module := filepath.Join(source, "test", "lab", "servers", s.module)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return err
	}
	digest := sha256.Sum256(append(pins, s.ldflags...))
	dir, err := Cached(fmt.Sprintf("%s-%x", s.name, digest[:4]), func(dir string) error {
		return l.show("env", "CGO_ENABLED=0",
			"go", "build", "-C", module, "-buildvcs=false", "-ldflags="+s.ldflags, "-o", filepath.Join(dir, s.name), s.pkg)
	})
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(dir, s.name), l.Bin(s.name))
}

// show runs a command with its output on the terminal.
func (l *Lab) show(name string, args ...string) error {
	cmd := l.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

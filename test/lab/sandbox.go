package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	// sandboxHost is the only address in the sandbox, apart from loopback and the Pods'.
	sandboxHost = "10.99.0.1"
	// These tell the program's second copy where the lab is, and which process of the host shares its network.
	sandboxDirVariable = "LAB_SANDBOX_DIR"
	sandboxPIDVariable = "LAB_SANDBOX_PID"

	nodeLockFile = "/run/kcp-syncer-lab.lock"
	cniBinDir    = "/usr/lib/cni"
)

// enterScript joins the cgroups named before "--" and runs the rest in new namespaces. The inner shell stays as
// their first process, to reap the containers' orphans; when it ends, the kernel kills all others.
const enterScript = `set -e
while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done
shift
export ` + sandboxPIDVariable + `=$$
exec unshare --cgroup --mount --net --pid --uts --fork --kill-child --mount-proc sh -c '"$@"; exit' lab-init "$@"`

// CheckNode says why this machine cannot run a node, or returns nil if it can.
func CheckNode() error {
	switch {
	case inSandbox():
		return nil
	case os.Getenv("LAB_NODE") == "0":
		return errors.New("LAB_NODE=0 turns the node off")
	case runtime.GOOS != "linux" || os.Geteuid() != 0:
		return errors.New("a node needs root on Linux")
	}
	if _, err := ownCgroups(); err != nil {
		return err
	}
	for _, program := range []string{"busybox", "conntrack", "containerd", "ctr", "ip", "ipset", "iptables", "runc", "unshare", cniBinDir + "/bridge"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("a node needs %s; docs/internals/development.md lists the packages", program)
		}
	}
	if err := runAll([]string{"unshare", "--mount", "--net", "true"}); err != nil {
		return fmt.Errorf("a node needs namespaces of its own: %w", err)
	}
	return nil
}

// inSandbox does not rest on the variable alone, because a wrong answer would change the host's network.
func inSandbox() bool { return os.Getenv(sandboxDirVariable) != "" && os.Getppid() == 1 }

// runSandbox runs this program again, in private namespaces, and returns its exit code.
func runSandbox(dir string) (int, error) {
	if err := CheckNode(); err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	held, err := lock(nodeLockFile, "another lab's node to end")
	if err != nil {
		return 0, err
	}
	defer held.Close()

	j, groups, err := makeCgroups(filepath.Base(dir))
	if err != nil {
		return 0, err
	}
	defer j.finish()

	cmd := j.command("sh", "-c", enterScript, "lab-enter")
	cmd.Args = append(append(append(cmd.Args, groups...), "--", self), os.Args[1:]...)
	cmd.Env = append(os.Environ(), sandboxDirVariable+"="+dir, "NO_PROXY=*", "GOPROXY=off")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func runInSandbox(opts Options, use func(*Lab) int) (int, error) {
	if err := errors.Join(setUpNetwork(), setUpMounts()); err != nil {
		return 0, err
	}
	j, err := startJanitor()
	if err != nil {
		return 0, err
	}
	defer j.finish()
	l := &Lab{Dir: os.Getenv(sandboxDirVariable), Host: sandboxHost, janitor: j}
	return l.serve(opts, use)
}

// EnterPrefix returns what must precede a command in another terminal for it to reach the servers. It is empty
// without a node.
func (l *Lab) EnterPrefix() string {
	if l.Node == nil {
		return ""
	}
	return "nsenter --net --target " + os.Getenv(sandboxPIDVariable) + " "
}

// setUpNetwork makes the default route that Kubernetes insists on, over a cable with both ends in the sandbox.
func setUpNetwork() error {
	return runAll(
		[]string{"hostname", NodeName},
		strings.Fields("ip link set lo up"),
		strings.Fields("ip link add lab0 type veth peer name lab1"),
		strings.Fields("ip address add "+sandboxHost+"/24 dev lab0"),
		strings.Fields("ip link set lab0 up"),
		strings.Fields("ip link set lab1 up"),
		strings.Fields("ip route add default dev lab0"),
	)
}

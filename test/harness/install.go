package harness

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/hack/pack"
)

// AgentImage is the name under which ImportAgentImage gives a node the syncer.
const AgentImage = "lab.invalid/syncer:1"

// ImportAgentImage packs the lab's binary as make image does.
func (e *Env) ImportAgentImage() {
	e.t.Helper()
	content, err := os.ReadFile(e.Lab.Bin("syncer"))
	must(e.t, err)
	archive, err := pack.Image(AgentImage, pack.Binary{OS: runtime.GOOS, Arch: runtime.GOARCH, Content: content})
	must(e.t, err)
	for _, node := range e.Lab.Nodes() {
		must(e.t, node.ImportArchive(archive))
	}
}

// InstallAllButAgent applies what register prints to a namespace of the cluster, but for the agent's own Pods. The test can then
// call StartInstalledAgent.
func (e *Env) InstallAllButAgent(home *Side, flags ...string) {
	e.t.Helper()
	registered := e.Syncer(append([]string{"register", e.Target, "--from-kubeconfig", e.Up.Kubeconfig, "--agent-namespace", home.Namespace}, flags...)...)
	if registered.Code != 0 {
		e.t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	documents := slices.DeleteFunc(strings.Split(registered.Stdout, "---\n"), func(text string) bool { return strings.Contains(text, "--leader-elect") })
	home.Kubectl("apply", "-f", e.File("installed.yaml", strings.Join(documents, "---\n")))
}

package node

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// This needs no agent, so when it fails the fault is the lab's.
func TestLabRunsAnImportedImage(t *testing.T) {
	env := harness.New(t)
	image := lab.Image{Name: "lab.invalid/greeter:1", Files: map[string]string{
		"/greeting":    env.File("greeting", "hello"),
		"/bin/kubectl": env.Lab.Bin("kubectl"),
	}}
	if err := env.Lab.Node.Import(image); err != nil {
		t.Fatal(err)
	}

	env.Down.Kubectl("run", "greeter", "--image="+image.Name)
	env.Down.Await("pod/greeter", harness.Condition("Ready", "True"))
	harness.Equal(t, "the file", env.Down.Kubectl("exec", "greeter", "--", "cat", "/greeting"), "hello")
	harness.Equal(t, "the answer of the kubernetes Service", env.Down.Kubectl("exec", "greeter", "--", "kubectl", "get", "--raw", "/livez"), "ok")

	env.Down.Delete("pod/greeter")
	env.Down.AwaitGone("pod/greeter")
}

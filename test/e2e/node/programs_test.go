package node

import (
	"sync"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

var pythonImage, traefikImage = sync.OnceValues(lab.PythonImage), sync.OnceValues(lab.TraefikImage)

// The programs are installed here, because nothing can be downloaded once the lab runs. importImage reports a failure.
func init() {
	if lab.CheckNode() == nil {
		_, _ = pythonImage()
		_, _ = traefikImage()
	}
}

// importImage gives the node an image, and returns the image's name.
func importImage(t *testing.T, env *harness.Env, build func() (lab.Image, error)) string {
	t.Helper()
	image, err := build()
	if err == nil {
		err = env.Lab.Node.Import(image)
	}
	if err != nil {
		t.Fatal(err)
	}
	return image.Name
}

// Each program runs in a Pod, and reaches its workspace through the gateway.
func TestUnmodifiedProgramsUseTheWorkspace(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartWebhookGateway()
	env.StartAgent(gateway.AgentFlags("--resources=pods,services,ingresses", "--mirror=endpointslices,events", "--serve-only=nodes",
		"--show=ingressclasses", "--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile)...)
	env.Up.Await("validatingwebhookconfiguration/kcp-syncer-admission")
	user := env.Connect(gateway.Through(env.Up.Access))

	t.Run("the Python client", func(t *testing.T) {
		t.Parallel()
		env := env.For(t)
		env.Place("tasks")
		pythonLaunchesATask(t, user.For(t).In("tasks"), env.Mapped("tasks"), importImage(t, env, pythonImage))
	})
	t.Run("Traefik", func(t *testing.T) {
		t.Parallel()
		env := env.For(t)
		traefikServesAnIngress(t, env, user.For(t), importImage(t, env, traefikImage))
	})
}

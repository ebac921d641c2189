package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const defaultsHook = "mutatingwebhookconfiguration/0-kcp-syncer-defaults"

// awaitDefaults returns once kcp calls the hook that sets defaults.
func awaitDefaults(t *testing.T, env *harness.Env) {
	t.Helper()
	file := env.File("probe.yaml", serviceWithSpec("probe", `ports: [{port: 80}]`))
	harness.Eventually(t, "a Service gets its defaults", func() error {
		port, err := env.Up.TryKubectl("create", "--dry-run=server", "-f", file, "-o", "jsonpath={.spec.ports[0].targetPort}")
		if err == nil && port != "80" {
			err = fmt.Errorf("its targetPort is %q", port)
		}
		return err
	})
}

func TestDefaultsArriveAndNeedNoAgent(t *testing.T) {
	const (
		resources = "--resources=deployments,services,jobs,pods"
		policy    = ".spec.template.spec.containers[0].imagePullPolicy"
	)
	env := harness.New(t)
	first := env.StartAgent(resources, "--mirror=")
	up := env.Place("shop")
	down := env.Mapped("shop")
	// The copy keeps the pull policy of its first image, which is not the default for its present one.
	up.Apply(deployment("old", "web"))
	down.Await("deployment/old")
	up.Apply(deployment("old", "web:1"))
	before := down.Await("deployment/old", harness.Field(firstImage, "web:1"), harness.Field(policy, "Always"))
	first.Stop()

	gateway := env.StartWebhookGateway()
	east := env.StartAgent(gateway.AgentFlags(resources, "--mirror=")...)
	awaitDefaults(t, env)
	through := env.Connect(gateway.Through(env.Up.Access)).In("shop")
	through.Apply(deployment("old", "web:1"))
	through.Patch("deployment/old", `spec: {replicas: 7}`)
	down.Await("deployment/old", harness.Field(".spec.replicas", "7"), harness.Field(".spec.template", before.Field(".spec.template")))
	through.Apply(deployment("old", "web:2"))
	up.Expect("deployment/old", harness.Field(policy, "IfNotPresent"))

	helmWaitsForAJob(t, env, through)
	aRefusedAddressCanBeDropped(env, through.In("later"))

	west := env.WithTarget("west").StartAgent(gateway.AgentFlags("--resources=services", "--mirror=")...)
	env.Up.Expect(defaultsHook, harness.Field(`.metadata.labels.kcp-syncer\.dev/twin`, "east"))
	env.Up.Patch("synctarget/east", `spec: {removing: true}`)
	env.Up.Await(defaultsHook, harness.Field(`.metadata.labels.kcp-syncer\.dev/twin`, "west"))
	awaitDefaults(t, env)

	east.Stop()
	west.Stop()
	env.Up.Apply(podWithSpec("nowhere", oneContainer))
	env.Up.Expect("pod/nowhere", harness.Field(".status.phase", "Pending"), harness.Field(".spec.containers[0].imagePullPolicy", "Always"))
}

// aRefusedAddressCanBeDropped writes a Service before its Namespace is placed, when no cluster can judge it.
func aRefusedAddressCanBeDropped(env *harness.Env, up *harness.Side) {
	up.Kubectl("create", "namespace", up.Namespace)
	up.Apply(serviceWithSpec("web", `type: NodePort, clusterIP: 192.0.2.1, ports: [{port: 80, nodePort: 1}]`))
	env.Place(up.Namespace)
	up.AwaitWarning("service/web", "RefusedByCluster")
	up.Apply(serviceWithSpec("web", `type: NodePort, ports: [{port: 80}]`))
	up.Await("service/web", harness.Field(".spec.clusterIP", env.Mapped(up.Namespace).Await("service/web").Field(".spec.clusterIP")))
}

// helmWaitsForAJob installs a chart whose Job never finishes. Helm takes a Job without completions for finished.
func helmWaitsForAJob(t *testing.T, env *harness.Env, up *harness.Side) {
	t.Helper()
	chart := filepath.Dir(env.File("Chart.yaml", `{apiVersion: v2, name: migration, version: 1.0.0}`))
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, ` + oneContainer + `}}}}`
	harness.Equal(t, "writing the chart", os.Mkdir(filepath.Join(chart, "templates"), 0o700), nil)
	harness.Equal(t, "writing the Job", os.WriteFile(filepath.Join(chart, "templates", "job.yaml"), []byte("# A Job.\n"+job), 0o600), nil)
	_, err := lab.Output(env.Lab.Command(env.Lab.Bin("helm"), "install", "migration", chart, "--wait", "--wait-for-jobs", "--timeout=2s",
		"--kubeconfig="+up.Kubeconfig, "--namespace="+up.Namespace))
	harness.Refused(t, "the installation", err, "deadline")
	up.Expect("job/migrate", harness.Field(".spec.completions", "1"))
}

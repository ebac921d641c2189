package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/manifest"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestChartAgreesWithRegister(t *testing.T) {
	env := harness.New(t)
	env.Place("shop")
	for name, settings := range map[string]string{
		"default": ``,
		"narrow":  `namespaces: [shop], existingNamespaces: true, resources: [deployments.apps, services]`,
		"custom resources": `resources: [widgets.v1beta1.example.com, pods], tokenLifetime: 2h, orphanLimit: 0,
			kinds: [{resource: rollouts.argoproj.io, podSpecPaths: [spec.template.spec]}, {resource: pods, runOnce: false}]`,
		"policy": `workspaceDefaults: {objects: [
			{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}},
			{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			env, settings := env.For(t), strings.ReplaceAll(settings, "\t", " ")
			chart, err := renderChart(env, fmt.Sprintf("{image: syncer, config: {%s}}", settings))
			if err != nil {
				t.Fatal(err)
			}
			want := installedBy(t, env, dryRegister(t, env, settings, "--image=syncer"))
			// Helm makes the release's namespace itself.
			delete(want, "Namespace/kcp-syncer")
			got := installedBy(t, env, chart+"\n---\n"+dryRegister(t, env, settings, "--add"))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the objects (-register +chart and register --add):\n%s", diff)
			}
		})
	}

	t.Run("mistakes", func(t *testing.T) {
		for values, want := range map[string]string{
			`{}`:                           "set image",
			`{image: syncer, replcias: 1}`: "replcias",
			`{image: syncer, config: {resources: [deploy]}}`: "write it as PLURAL.GROUP",
		} {
			_, err := renderChart(env.For(t), values)
			harness.Refused(t, values, err, want)
		}
	})
}

func renderChart(env *harness.Env, values string) (string, error) {
	return lab.Output(env.Lab.Command(env.Lab.Bin("helm"),
		"template", env.Target, "../../deploy/chart", "--namespace=kcp-syncer", "--values", env.File("values.yaml", values)))
}

func dryRegister(t *testing.T, env *harness.Env, settings, flag string) string {
	file := env.File("config.yaml", fmt.Sprintf("{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, %s}", settings))
	result := env.Syncer("register", env.Target, "--dry-run", "--config", file, flag,
		"--from-kubeconfig", env.Up.Kubeconfig, "--to-kubeconfig", env.Down.Kubeconfig)
	if result.Code != 0 {
		t.Fatalf("register failed: %s", result.Stderr)
	}
	return result.Stdout
}

// installedBy returns the objects of manifests by name. The chart's config file leaves defaults out, so the
// settings that the agent reads from it stand for its text and its checksum.
func installedBy(t *testing.T, env *harness.Env, manifests string) map[string]any {
	objects := map[string]any{}
	for _, document := range manifest.Read("manifests", strings.NewReader(manifests)) {
		if document.Err != nil {
			t.Fatal(document.Err)
		}
		o := document.Object
		if text, found, _ := unstructured.NestedString(o.Object, "data", "config.yaml"); found {
			objects["settings"] = settingsIn(t, env.File("config.yaml", text))
			unstructured.RemoveNestedField(o.Object, "data", "config.yaml")
		}
		unstructured.RemoveNestedField(o.Object, "spec", "template", "metadata", "annotations", "checksum/config")
		objects[path.Join(o.GetKind(), o.GetNamespace(), o.GetName())] = o.Object
	}
	return objects
}

func settingsIn(t *testing.T, file string) config.Options {
	options := config.Default()
	var flags pflag.FlagSet
	options.AddFlags(&flags)
	options.ConfigFile = file
	if err := options.Load(&flags); err != nil {
		t.Fatal(err)
	}
	options.ConfigFile = ""
	return options
}

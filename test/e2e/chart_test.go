package e2e

import (
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestChartAgreesWithRegister(t *testing.T) {
	env := harness.New(t)
	env.Place("shop")
	for name, settings := range map[string]string{
		"default": ``,
		"narrow": `namespaces: [shop], existingNamespaces: true, resources: [deployments.apps, services],
			podSecurityLevel: restricted, workspaceDefaults: {namespaceLabels: {team: "007"}}`,
		"names":    `clusterDomain: east.example, dnsPassthrough: [istio-system, vault], workloadServer: "https://Proxy.kcp.svc.east.example:6443"`,
		"no value": `gateway: null, workloadServer: "https://proxy.kcp"`,
		"custom resources": `resources: [widgets.v1beta1.example.com, pods], tokenLifetime: 2h, orphanLimit: 0,
			kinds: [{resource: rollouts.argoproj.io, podSpecPaths: [spec.template.spec]}, {resource: pods, runOnce: false}]`,
		"policy": `workspaceDefaults: {quota: {pods: "50"}, objects: [
			{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, annotations: {text: "${name} \"$5\"\n---\nkind: <Secret>"}}},
			{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			objects := installedByBoth(t, env.For(t), strings.ReplaceAll(settings, "\t", " "), "")
			harness.Equal(t, "the rights to Pods' subresources", podSubresourceRights(t, objects), "pods/status [patch]")
			for name, o := range objects {
				if strings.HasPrefix(name, "Deployment/") {
					class, _, _ := unstructured.NestedString(o.(map[string]any), "spec", "template", "spec", "priorityClassName")
					harness.Equal(t, "the priority of "+name, class, "system-cluster-critical")
				}
			}
		})
	}

	t.Run("gateway", func(t *testing.T) {
		ca := string(env.Up.CA)
		objects := installedByBoth(t, env.For(t), `gateway: "https://gateway.test"`, ca)
		harness.Equal(t, "the rights to Pods' subresources", podSubresourceRights(t, objects),
			"pods/log [get]; pods/exec [get create]; pods/attach [get create]; pods/portforward [get create]; pods/eviction [create]; "+
				"pods/ephemeralcontainers [patch]; pods/resize [patch]; pods/proxy [get create update patch delete]; pods/status [patch]")
		settings := objects["settings"].(config.Options)
		harness.Equal(t, "the gateway", settings.Gateway, "https://gateway.test")
		files := objects["ConfigMap/kcp-syncer/kcp-syncer-"+env.Target].(map[string]any)
		mounted, _, _ := unstructured.NestedString(files, "data", settings.GatewayCAFile)
		harness.Includes(t, "the gateway's CA", mounted, ca, "BEGIN CERTIFICATE")
	})

	t.Run("mistakes", func(t *testing.T) {
		for values, want := range map[string]string{
			`{}`:                              "set image",
			`{image: syncer, replcias: 1}`:    "replcias",
			`{image: syncer, gatewayCA: pem}`: "set config.gateway",
			`{image: syncer, config: {resources: [deploy]}}`:           "write it as PLURAL.GROUP",
			`{image: syncer, config: {resorces: [pods]}}`:              "resorces",
			`{image: syncer, config: {podSecurityLevel: open}}`:        "podSecurityLevel",
			`{image: syncer, workspaces: {abcdefgh: {kubeconfig: a}}}`: "logicalCluster",
		} {
			_, err := renderChart(env.For(t), agentChart, values)
			harness.Refused(t, values, err, want)
		}
	})
}

// installedByBoth returns the objects that register prints. It requires the same of the chart with the workspace in its
// values, and of the chart with register --add.
func installedByBoth(t *testing.T, env *harness.Env, settings, gatewayCA string) map[string]any {
	values := fmt.Sprintf("{image: syncer, gatewayCA: %q, config: {%s}}", gatewayCA, settings)
	if gatewayCA != "" {
		settings += ", gatewayCAFile: " + env.File("ca.crt", gatewayCA)
	}
	file := env.File("config.yaml", fmt.Sprintf("{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, %s}", settings))
	want := installedBy(t, env, dryRegister(t, env, "--config", file, "--image=syncer"))
	// Helm makes the release's namespace itself.
	delete(want, "Namespace/kcp-syncer")

	fromValues := "--values=" + env.File("values.yaml", values)
	added := installedBy(t, env, mustRender(t, env, agentChart, values)+"\n---\n"+dryRegister(t, env, fromValues, "--add"))
	if diff := cmp.Diff(want, added); diff != "" {
		t.Errorf("the objects (-register +chart and register --add):\n%s", diff)
	}
	// Helm would lose the race for a namespace's default ServiceAccount.
	maps.DeleteFunc(added, func(name string, _ any) bool { return strings.HasSuffix(name, "/default") })
	if diff := cmp.Diff(added, installedBy(t, env, mustRender(t, env, agentChart, values, dryRegister(t, env, fromValues)))); diff != "" {
		t.Errorf("the objects (-register +chart alone):\n%s", diff)
	}
	return want
}

func podSubresourceRights(t *testing.T, objects map[string]any) string {
	var found []string
	for name, o := range objects {
		if !strings.Contains(name, "Role/") {
			continue
		}
		var role rbacv1.Role
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.(map[string]any), &role); err != nil {
			t.Fatal(err)
		}
		for _, rule := range role.Rules {
			if resources := strings.Join(rule.Resources, ","); strings.Contains(resources, "pods/") {
				found = append(found, fmt.Sprint(resources, " ", rule.Verbs))
			}
		}
	}
	return strings.Join(found, "; ")
}

const agentChart, gatewayChart = "../../deploy/chart", "../../deploy/gateway-chart"

func renderChart(env *harness.Env, chart string, values ...string) (string, error) {
	args := []string{"template", env.Target, chart, "--namespace=kcp-syncer"}
	for _, text := range values {
		args = append(args, "--values", env.File("values.yaml", text))
	}
	return lab.Output(env.Lab.Command(env.Lab.Bin("helm"), args...))
}

func mustRender(t *testing.T, env *harness.Env, chart string, values ...string) string {
	t.Helper()
	manifests, err := renderChart(env, chart, values...)
	if err != nil {
		t.Fatal(err)
	}
	return manifests
}

func dryRegister(t *testing.T, env *harness.Env, flags ...string) string {
	result := env.Syncer(append([]string{"register", env.Target, "--dry-run", "--from-kubeconfig", env.Up.Kubeconfig, "--to-kubeconfig", env.Down.Kubeconfig}, flags...)...)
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
		unstructured.RemoveNestedField(o.Object, "metadata", "annotations", install.AnnotationChart)
		if len(o.GetAnnotations()) == 0 {
			o.SetAnnotations(nil)
		}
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
	options.GatewayCAFile = strings.TrimPrefix(options.GatewayCAFile, path.Dir(file)+"/")
	return options
}

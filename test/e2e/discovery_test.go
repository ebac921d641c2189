package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/util/proto/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// describedCRD has each construct that OpenAPI v2 cannot say as v3 does. The first verb takes the group.
const describedCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ingresses.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Ingress, plural: ingresses}, versions: [
    {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {description: A way in., type: object, properties: {
      spec: {type: object, required: [host, note], properties: {
        host: {type: string, pattern: "^[a-z<>/]+$", description: "Its name — in full."},
        mode: {type: string, enum: [Open, Shut], default: Open},
        port: {x-kubernetes-int-or-string: true},
        note: {type: object, nullable: true, properties: {text: {type: string}}},
        free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: string}}},
        either: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]},
        weights: {type: object, additionalProperties: {type: integer, minimum: 1, default: 1}},
        rules: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}}}}}}},
    {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}},
    {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}`

func TestGatewayCompletesDiscovery(t *testing.T) {
	env := harness.New(t).WithNewKCP() // Its CRD that is not established would stop the shared kcp's garbage collector.
	gateway := env.StartGateway()
	agent := env.StartAgent(gateway.AgentFlags("--resources=pods,services,horizontalpodautoscalers")...)
	gateway.AwaitLog("Tunnel open")
	env.Place("shop")
	team := env.Connect(gateway.Through(env.TeamMember("shop", "ann", ""))).In("shop")
	admin := env.Connect(gateway.Through(env.Up.Access)).In("shop")
	group := "x" + rand.String(8) + ".example.com" // The cluster is shared.
	crd := fmt.Sprintf(describedCRD, group)
	env.Down.Apply(crd)

	t.Run("a new CRD shows at once", func(t *testing.T) {
		resourcesOf(t, team, false)
		env.Up.For(t).Apply(crd)
		env.Up.For(t).AwaitServed("ingresses." + group)
		if !slices.ContainsFunc(resourcesOf(t, team, false)[group+"/v1"], func(r string) bool { return strings.HasPrefix(r, "ingresses/status ") }) {
			t.Error("the aggregated form lacks the CRD that kcp serves")
		}
	})
	t.Run("both forms list what a cluster does", func(t *testing.T) { expectResourcesOfACluster(t, team, env.Down) })
	t.Run("kubectl starts with few requests", func(t *testing.T) {
		recorder := env.For(t).Record(team)
		recorder.In("shop").Kubectl("get", "pods")
		if requests := recorder.Requests(); len(requests) > 5 {
			t.Errorf("kubectl get pods made %d requests: %v", len(requests), requests)
		}
	})
	t.Run("OpenAPI v2", func(t *testing.T) { expectOpenAPIV2OfACluster(t, team, env.Down, group) })
	t.Run("OpenAPI v3", func(t *testing.T) {
		harness.Includes(t, "the old autoscaler", team.For(t).Kubectl("explain", "hpa.spec", "--api-version=autoscaling/v1"), "targetCPUUtilizationPercentage")
		harness.Includes(t, "the CRD", team.For(t).Kubectl("explain", "crd.spec"), "versions")
	})
	t.Run("autoscaling/v1", func(t *testing.T) {
		namespace := "autoscalers-" + rand.String(8)
		for _, side := range []*harness.Side{env.Up, env.Down} {
			side.For(t).Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + namespace + `}}`)
		}
		expectOldAutoscalersOfACluster(t, env.For(t), admin.For(t).In(namespace), env.Down.For(t).In(namespace))
		team.For(t).Apply(fmt.Sprintf(oldAutoscaler, "web", 55))
		env.For(t).Mapped("shop").Await("horizontalpodautoscalers/web", harness.Field(".spec.metrics[0].resource.target.averageUtilization", "55"))
	})
	t.Run("a sorted table", func(t *testing.T) {
		team := team.For(t)
		for name, image := range map[string]string{"a": "last", "b": "first", "c": "inner"} {
			team.Apply(podWithSpec(name, `containers: [{name: app, image: `+image+`}]`))
		}
		harness.Includes(t, "one Pod", team.Kubectl("get", "pod", "a", "--sort-by=.spec.containers[0].image"), "READY", "0/1")
		var names string
		for row := range strings.Lines(team.Kubectl("get", "pods", "--sort-by=.spec.containers[0].image", "--chunk-size=2", "--no-headers")) {
			names += strings.Join(strings.Fields(row)[:2], " ") + ";"
		}
		harness.Equal(t, "the Pods", names, "b 0/1;c 0/1;a 0/1;")
		harness.Includes(t, "a kind that kcp serves itself", team.Kubectl("get", "roles", "--sort-by=.metadata.name"), "ann")
	})
	neighbour := env.WithNewWorkspace()
	t.Run("a workspace that stores autoscaling/v1", func(t *testing.T) {
		neighbour := neighbour.For(t)
		neighbour.StartAgent("--resources=horizontalpodautoscalers.v1.autoscaling")
		through := neighbour.Connect(gateway.Through(neighbour.Up.Access))
		through.Kubectl("create", "-f", env.File("web.yaml", fmt.Sprintf(oldAutoscaler, "web", 35)))
		neighbour.Up.Expect("horizontalpodautoscalers/web", harness.Field(".spec.targetCPUUtilizationPercentage", "35"))
		harness.Equal(t, "the resources in v2", len(resourcesOf(t, through, false)["autoscaling/v2"]), 0)
	})
	t.Run("a stranger gets nothing", func(t *testing.T) {
		neighbour, access := neighbour.For(t), team.Access
		neighbour.Up.Kubectl("create", "serviceaccount", "bob")
		access.Token = neighbour.Up.Kubectl("create", "token", "bob")
		client := discovery.NewDiscoveryClientForConfigOrDie(access.Config()).RESTClient()
		for _, path := range []string{"/api", "/apis", "/api/v1", "/openapi/v2"} {
			var code int
			client.Get().AbsPath(path).SetHeader("Accept", discovery.AcceptV2+",application/json").Do(t.Context()).StatusCode(&code)
			if code != http.StatusForbidden && code != http.StatusUnauthorized {
				t.Errorf("%s answers %d", path, code)
			}
		}
	})
	t.Run("a CRD that is not established", func(t *testing.T) {
		up := env.Up.For(t)
		up.Apply(strings.ReplaceAll(crd, "ingresses", "entrances"))
		up.Await("crd/entrances."+group, harness.Condition("NamesAccepted", "False"))
		swaggerOf(t, team, "com.example."+strings.TrimSuffix(group, ".example.com")+".v1.Ingress")
	})
	t.Run("the version, and an agent that is away", func(t *testing.T) {
		want := versionOf(t, env.Down)
		if own := versionOf(t, env.Up); utilversion.MustParseGeneric(own).LessThan(utilversion.MustParseGeneric(want)) {
			want = own
		}
		harness.Equal(t, "the team's", versionOf(t, team), want)
		harness.Equal(t, "the administrator's", versionOf(t, admin), want)
		agent.Stop()
		harness.Equal(t, "the team's while the agent is away", versionOf(t, team), want)
		swaggerOf(t, team, "io.k8s.api.core.v1.Pod")

		up := env.Up.For(t)
		up.Apply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncTarget, metadata: {name: west}, spec: {}}`)
		up.SetStatus("synctarget/west", `{kubernetesVersion: v1.29.4-eks-1, failing: 0}`)
		harness.Includes(t, "kubectl version with an older cluster", admin.For(t).Kubectl("version", "-o", "yaml"), "gitVersion: v1.29.4-eks-1", `minor: "29"`)
		rendered, err := installChart(env, admin, `{apiVersion: v1, kind: ConfigMap, metadata: {name: "for-{{ .Capabilities.KubeVersion.Minor }}"}}`)
		harness.Includes(t, fmt.Sprint("Helm's output, with the error ", err), rendered, "for-29")
	})
}

// installChart tries a chart with one template as a dry run.
func installChart(env *harness.Env, side *harness.Side, template string) (string, error) {
	chart := filepath.Dir(env.File("Chart.yaml", `{apiVersion: v2, name: trial, version: 1.0.0}`))
	if err := os.CopyFS(chart, fstest.MapFS{"templates/all.yaml": {Data: []byte("# One object.\n" + template)}}); err != nil {
		return "", err
	}
	return lab.Output(env.Lab.Command(env.Lab.Bin("helm"), "install", "trial", chart, "--dry-run=server", "--kubeconfig="+side.Kubeconfig, "--namespace="+side.Namespace))
}

func versionOf(t *testing.T, side *harness.Side) string {
	t.Helper()
	info, err := discovery.NewDiscoveryClientForConfigOrDie(side.Config()).ServerVersionWithContext(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return info.GitVersion
}

// resourcesOf returns a line for each resource and subresource, by version.
func resourcesOf(t *testing.T, side *harness.Side, legacy bool) map[string][]string {
	t.Helper()
	client := discovery.NewDiscoveryClientForConfigOrDie(side.Config())
	client.UseLegacyDiscovery = legacy
	if _, aggregated, _, err := client.GroupsAndMaybeResourcesWithContext(t.Context()); err != nil || (aggregated == nil) != legacy {
		t.Fatalf("discovery is not in the form that was asked for: %v", err)
	}
	// The CRDs of other tests come and go in the cluster.
	_, lists, err := client.ServerGroupsAndResourcesWithContext(t.Context())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		t.Fatal(err)
	}
	found := map[string][]string{}
	for _, list := range lists {
		for _, r := range list.APIResources {
			found[list.GroupVersion] = append(found[list.GroupVersion], fmt.Sprint(r.Name, " ", r.Kind, " ", r.Namespaced, r.ShortNames, r.Categories, slices.Sorted(slices.Values(r.Verbs))))
		}
		slices.Sort(found[list.GroupVersion])
	}
	return found
}

func expectResourcesOfACluster(t *testing.T, workspace, cluster *harness.Side) {
	aggregated, plain := resourcesOf(t, workspace, false), resourcesOf(t, cluster, false)
	if difference := cmp.Diff(resourcesOf(t, workspace, true), aggregated); difference != "" {
		t.Errorf("the two forms differ:\n%s", difference)
	}
	for _, want := range plain["v1"] {
		if name, _, _ := strings.Cut(want, " "); (strings.HasPrefix(name, "pods") || strings.HasPrefix(name, "services")) &&
			name != "pods/binding" && !slices.Contains(aggregated["v1"], want) {
			t.Errorf("the workspace lacks %s", want)
		}
	}
	if difference := cmp.Diff(plain["autoscaling/v1"], aggregated["autoscaling/v1"]); difference != "" {
		t.Errorf("autoscaling/v1 differs from the cluster's:\n%s", difference)
	}
	var group metav1.APIGroup
	if err := json.Unmarshal([]byte(workspace.For(t).Kubectl("get", "--raw", "/apis/autoscaling/")), &group); err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "the autoscalers' versions", fmt.Sprint(group.PreferredVersion.Version, group.Versions), "v2[{autoscaling/v2 v2} {autoscaling/v1 v1}]")
}

// swaggerOf returns a side's OpenAPI v2, with its tag, once it has a definition.
func swaggerOf(t *testing.T, side *harness.Side, definition string) (document spec.Swagger, tag string) {
	t.Helper()
	harness.Eventually(t, "OpenAPI v2 has "+definition, func() error {
		answer := getSwagger(t, side, "")
		defer answer.Body.Close()
		document, tag = spec.Swagger{}, answer.Header.Get("Etag")
		if err := json.NewDecoder(answer.Body).Decode(&document); err != nil {
			return err
		} else if _, found := document.Definitions[definition]; !found {
			return errors.New("it has not")
		}
		return nil
	})
	return document, tag
}

func getSwagger(t *testing.T, side *harness.Side, tag string) *http.Response {
	t.Helper()
	client, err := rest.HTTPClientFor(side.Config())
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, side.URL+"/openapi/v2", http.NoBody)
	request.Header.Set("If-None-Match", tag)
	answer, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func expectOpenAPIV2OfACluster(t *testing.T, workspace, cluster *harness.Side, group string) {
	custom := "com.example." + strings.TrimSuffix(group, ".example.com")
	got, tag := swaggerOf(t, workspace, custom+".v1.Ingress")
	want, _ := swaggerOf(t, cluster, custom+".v1.Ingress")
	for _, name := range []string{
		custom + ".v1.Ingress", custom + ".v1.IngressList", custom + ".v1beta1.Ingress", custom + ".v1alpha1.Ingress",
		"io.k8s.api.core.v1.Pod", "io.k8s.api.core.v1.PodSpec", "io.k8s.api.core.v1.ServicePort", "io.k8s.api.autoscaling.v1.HorizontalPodAutoscalerSpec",
		"io.k8s.apimachinery.pkg.api.resource.Quantity", "io.k8s.apimachinery.pkg.util.intstr.IntOrString",
		"io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps",
	} {
		gotText, _ := yaml.Marshal(got.Definitions[name])
		wantText, _ := yaml.Marshal(want.Definitions[name])
		if difference := cmp.Diff(string(wantText), string(gotText)); difference != "" {
			t.Errorf("%s differs from the cluster's:\n%s", name, difference)
		}
	}
	const pod = "/api/v1/namespaces/{namespace}/pods/{name}"
	if patch := got.Paths.Paths[pod].Patch; patch == nil || !slices.Contains(patch.Consumes, "application/strategic-merge-patch+json") ||
		!slices.ContainsFunc(patch.Parameters, func(p spec.Parameter) bool { return p.Name == "fieldValidation" }) ||
		!cmp.Equal(patch.Extensions, want.Paths.Paths[pod].Patch.Extensions) {
		t.Errorf("a Pod's patch is described as %+v", patch)
	}
	again := getSwagger(t, workspace, tag)
	defer again.Body.Close()
	harness.Equal(t, "the answer to a client that has the document", again.StatusCode, http.StatusNotModified)

	// Older releases of kubectl and Helm check a manifest in this way.
	document, err := discovery.NewDiscoveryClientForConfigOrDie(workspace.Config()).OpenAPISchemaWithContext(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	models, err := proto.NewOpenAPIData(document)
	if err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "the number of definitions in protobuf", len(models.ListModels()), len(got.Definitions))
	harness.Equal(t, "the number of paths in protobuf", len(document.GetPaths().GetPath()), len(got.Paths.Paths))
	var typo any
	_ = yaml.Unmarshal([]byte(`{spec: {containers: [{name: app, imagee: a, resources: {limits: {cpu: 1}}}]}}`), &typo)
	problems := validation.ValidateModel(typo, models.LookupModel("io.k8s.api.core.v1.Pod"), "Pod")
	harness.Equal(t, "the number of problems", len(problems), 1)
	harness.Includes(t, "the problem", fmt.Sprint(problems), `unknown field "imagee"`)
}

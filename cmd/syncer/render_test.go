package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kcp-syncer/syncer/internal/input/manifest"
)

const (
	renderPod    = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {serviceAccountName: app, containers: [{name: a, envFrom: [{secretRef: {name: db}}]}]}\n---\n"
	renderWidget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {pod: {containers: [{name: a}]}, s: ['yes', '0755', '1e3', 9007199254740993]}\n---\n"
	renderCRD    = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetry.example.com, annotations: {kcp-syncer.dev/pod-spec-paths: spec.pod}}
spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgetry, shortNames: [wd]}, versions: [{name: v1}]}
---
`
	renderSecret = `apiVersion: v1
kind: Secret
metadata: {name: db, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2, other: hunter2}}
stringData: {password: hunter2}
stringdata: hunter2
---
`
	rewritten = "automountServiceAccountToken: false"
)

func runRender(t *testing.T, input, args string) (stdout, stderr string, err error) {
	var out, notes strings.Builder
	cmd := newRenderCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(strings.Fields("-f - " + args))
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	err = cmd.ExecuteContext(t.Context())
	return out.String(), notes.String(), err
}

// renderCase has a part of each output. With no part for stdout, that must be empty.
type renderCase struct {
	input, args, stdout, stderr string
	fails                       bool
}

func checkRender(t *testing.T, cases map[string]renderCase) {
	t.Helper()
	for name, c := range cases {
		stdout, stderr, err := runRender(t, c.input, c.args)
		if (err != nil) != c.fails || !strings.Contains(stdout, c.stdout) || c.stdout == "" && stdout != "" || !strings.Contains(stderr, c.stderr) {
			t.Errorf("%s: got error %v, stderr %q and stdout:\n%s", name, err, stderr, stdout)
		}
	}
}

func TestRender(t *testing.T) {
	const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {kcp-syncer.dev/target: %}}\n---\n"
	placedOn := func(target string) string { return strings.Replace(namespace, "%", target, 1) + renderPod }
	checkRender(t, map[string]renderCase{
		"placeholders":         {input: renderPod, stdout: "namespace: default-00000000", stderr: "ServiceAccount app is not in the input"},
		"flags":                {input: renderPod, args: "-n shop --origin 1a2b3c4d -o json", stdout: `"namespace": "shop-1a2b3c4d"`},
		"address":              {input: renderPod, args: "--workload-server https://kcp.test", stdout: "value: kcp.test"},
		"diff":                 {input: renderPod, args: "--diff", stdout: "\n-  serviceAccountName: app\n"},
		"ServiceAccount":       {input: renderPod + "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: app}\nimagePullSecrets: [{name: pull}]", stdout: "- name: pull", stderr: "stay upstream"},
		"CRD":                  {input: renderWidget + renderCRD, args: "--resources wd", stdout: rewritten, stderr: "cluster-scoped"},
		"path with no CRD":     {input: renderWidget, args: "--pod-spec-path widgets=spec.pod", stdout: rewritten},
		"built-in table":       {input: "apiVersion: ray.io/v1\nkind: RayCluster\nmetadata: {name: r}\nspec: {headGroupSpec: {template: {spec: {containers: [{name: a}]}}}}", args: "--resources rayclusters.ray.io", stdout: rewritten},
		"values survive":       {input: renderWidget, args: "--resources widget", stdout: "- \"yes\"\n  - \"0755\"\n  - \"1e3\"\n  - 9007199254740993\n"},
		"not listed":           {input: renderWidget, stderr: "widgets.example.com is not in --resources"},
		"misspelt resource":    {input: renderPod, args: "--resources pdos", stderr: `resource "pdos"`},
		"Secret nobody names":  {input: renderSecret, stderr: "nothing that syncs names it"},
		"target of the input":  {input: placedOn("west"), stdout: "pod-security.kubernetes.io/enforce: baseline"},
		"another target":       {input: placedOn("west"), args: "--sync-target-name east", stderr: "places it on west"},
		"kept upstream":        {input: placedOn("''"), stderr: "keeps it upstream"},
		"the rest is printed":  {input: "apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec: {externalIPs: [192.0.2.1]}\n---\n" + renderPod, stdout: rewritten, stderr: "stdin, document 1 (line 1): Service s: refused: spec.externalIPs", fails: true},
		"the agent's mistakes": {input: renderPod, args: "--namespace-mapping other", stderr: "use one of suffix, same", fails: true},
		"kind in capitals":     {input: strings.Replace(renderPod, "Pod", "POD", 1), stderr: "write its kind as Pod", fails: true},
		"bad name":             {input: strings.Replace(renderPod, "web", "My Web", 1), stderr: `name "My Web" is not valid`, fails: true},
		"colours in a name":    {input: strings.Replace(renderPod, "web", `"\e[32mweb"`, 1), stderr: "Pod  [32mweb: refused", fails: true},
		"no object":            {input: "# nothing", stderr: "holds no object", fails: true},
	})
}

func TestRenderShowsNothingOfASecretsValues(t *testing.T) {
	for _, args := range []string{"", "-o json", "--diff"} {
		stdout, stderr, err := runRender(t, renderSecret+renderPod, args)
		other, _, _ := runRender(t, strings.ReplaceAll(renderSecret, "hunter2", "other")+renderPod, args)
		if err != nil || !strings.Contains(stdout, "REDACTED") || stdout != other || strings.Contains(stderr, "hunter2") {
			t.Errorf("%q: got error %v, stderr %q and stdout:\n%s", args, err, stderr, stdout)
		}
	}
}

func TestRenderTakesTheConfigFileWithoutItsKubeconfig(t *testing.T) {
	config := renderConfig(t, "workspaces: [{kubeconfig: absent, serviceAccounts: {default/app: mapped}}]")
	if stdout, _, err := runRender(t, renderPod, config); err != nil || !strings.Contains(stdout, "serviceAccountName: mapped") {
		t.Errorf("got error %v and stdout:\n%s", err, stdout)
	}
}

func TestRenderPrintsAnyNumberOfCopiesAsOneStream(t *testing.T) {
	input := renderWidget
	for count := range 3 {
		for _, format := range []string{"yaml", "json"} {
			stdout, _, err := runRender(t, input, "-o "+format)
			copies := manifest.Read("stdout", strings.NewReader(stdout))
			broken := slices.ContainsFunc(copies, func(d manifest.Document) bool { return d.Err != nil })
			if err != nil || len(copies) != count || broken || format == "json" && !json.Valid([]byte(stdout)) {
				t.Errorf("%d in %s: got error %v and stdout:\n%s", count, format, err, stdout)
			}
		}
		input += strings.Replace(renderPod, "web", fmt.Sprint("web", count), 1)
	}
}

func TestRenderPassesOverKustomizations(t *testing.T) {
	for _, name := range []string{"kustomization.yaml", "base/kustomization.yml", "Kustomization"} {
		folder := t.TempDir()
		if err := os.CopyFS(folder, fstest.MapFS{name: {Data: []byte("resources: [pod.yaml]")}, "pod.yaml": {Data: []byte(renderPod)}}); err != nil {
			t.Fatal(err)
		}
		checkRender(t, map[string]renderCase{name: {args: "-f " + folder, stdout: rewritten, stderr: filepath.Join(folder, name) + ": passed over"}})
	}
}

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

const (
	header   = "apiVersion: kcp-syncer.dev/v1alpha1\nkind: SyncerConfig\n"
	fileName = "/etc/syncer/c.yaml"
)

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func loadText(t *testing.T, text string, args ...string) (Options, error) {
	t.Helper()
	o := Default()
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o.AddFlags(fs)
	if err := fs.Parse(append(args, "--config", fileName)); err != nil {
		t.Fatal(err)
	}
	err := o.load([]byte(text), fs)
	return o, err
}

func checkLoads(t *testing.T, want Options, text string, args ...string) {
	t.Helper()
	got, err := loadText(t, text, args...)
	if err != nil {
		t.Fatal(err)
	}
	want.ConfigFile = fileName
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("options (-want +got):\n%s", diff)
	}
}

func TestOnlyGivenFlagsWinOverTheFile(t *testing.T) {
	want := Default()
	want.FromKubeconfig, want.ToKubeconfig, want.WorkloadCAFile = []string{"/etc/syncer/a", "/b"}, "mine", "/etc/ca.crt"
	want.Resources, want.QPS, want.OrphanLimit, want.OrphanGrace.Duration = []string{"jobs"}, 0.5, 0, 0
	want.Kinds = []Kind{
		{Resource: "widgets", PodSpecPaths: []string{"spec.a", "spec.b"}, RunOnce: new(false)},
		{Resource: "gadgets", PodSpecPaths: []string{"spec"}},
	}
	checkLoads(t, want, header+`
fromKubeconfig: [a, /b]
toKubeconfig: theirs
workloadCAFile: ../ca.crt
resources: [pods]
workers: 3
qps: 0.5
orphanLimit: 0
orphanGrace: 0s
burst:
kinds: [{resource: widgets, podSpecPaths: [spec.a], runOnce: false}]
`, "--workers=16", "--to-kubeconfig=mine", "--resources=jobs", "--pod-spec-path=gadgets=spec", "--pod-spec-path=widgets=spec.b")
}

func TestEachFlagHasAKey(t *testing.T) {
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	new(Options).AddFlags(fs)
	fs.VisitAll(func(f *pflag.Flag) {
		if _, ok := settingOfFlag(f.Name); !ok && f.Name != "config" && f.Name != "pod-spec-path" {
			t.Errorf("no key has the letters of --%s, so the file would win over it", f.Name)
		}
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = header + "workspaces:\n- {kubeconfig: a, path: root}\n- {kubeconfig: b, path: root}\n"
	want := Default()
	want.Workspaces = []Workspace{{Kubeconfig: "/etc/syncer/a", Path: "root"}, {Kubeconfig: "/etc/syncer/b", Path: "root"}}
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        little,
		"UTF-16BE":        big,
		"comments":        strings.ReplaceAll(clean, "\n", " # é\n"),
		"empty documents": "---\n# none\n---\n" + clean + "---\n...\n",
		"alias":           header + "workspaces: [{kubeconfig: a, path: &p root}, {kubeconfig: b, path: *p}]",
		"merge":           header + "workspaces: [&a {kubeconfig: a, path: root}, {<<: *a, kubeconfig: b}]",
		"merge of a list": header + "workspaces: [&a {kubeconfig: a, path: root}, {<<: [{kubeconfig: b}, *a]}]",
	} {
		t.Run(name, func(t *testing.T) { checkLoads(t, want, text) })
	}
}

// mistakes maps what follows the header to the error.
var mistakes = map[string]string{
	"sync-target-name: a":                    `3: unknown key "sync-target-name" in the file: did you mean syncTargetName?`,
	"kinds:\n- resource: a\n  runOnec: no":   `5: unknown key "runOnec" in kinds[0]: did you mean runOnce?`,
	"workspaceDefaults: {origin: a}":         "3: unknown key \"origin\" in workspaceDefaults: use one of namespaceLabels",
	"qps: 1\nqps: 2":                         `4: key "qps" is on line 3 already`,
	"workers: 1.5":                           `3: "workers" has 1.5, but needs a whole number`,
	"qps: '1'":                               `3: "qps" has text in quotes, but needs a number`,
	"toContext: 1":                           `3: "toContext" has 1, but needs text`,
	"resources: pods":                        `3: "resources" has text, but needs a list`,
	"tokenLifetime: 1d":                      `3: "tokenLifetime" has text, but needs a duration`,
	"kinds:\n- identity: none":               "4: kinds[0] has no resource",
	"qps: 1\n---\nqps: 2":                    "5: a second document",
	"qps: 1\nburst: *b":                      "4: not valid YAML",
	"kinds:\n\t- a":                          "4: not valid YAML",
	"# caf\xe9":                              "3: this line has bytes that are not text",
	"kinds: &a [*a]":                         "3: values nest more than 32 deep",
	"fromKubeconfig:\n- a\n- ''":             "5: fromKubeconfig is empty",
	"fromKubeconfig: [a, b]\nfromContext: c": "4: fromContext and fromCluster need exactly one fromKubeconfig",
	"qps:\u00a01":                            "3: this line has a no-break space",
	"fromCluster: Root":                      "3: fromCluster",
	"syncTargetName: a.b":                    "3: syncTargetName",
	"resources: []":                          "3: nothing to sync",
	"namespaceMapping: sufix":                `3: namespaceMapping "sufix" is unknown: did you mean suffix?`,
	"podSecurityLevel: a":                    "3: podSecurityLevel",
	"workloadServer: a":                      "3: workloadServer",
	"tokenLifetime: 1m":                      "3: tokenLifetime",
	"orphanGrace: -1m":                       "3: orphanGrace",
	"orphanLimit: -1":                        "3: orphanLimit",
	"qps: -1":                                "3: qps",
	"burst: 0":                               "3: burst",
	"workers: 0":                             "3: workers 0 would sync nothing",

	"kinds:\n- resource: a\n  clusterOwnedFields:\n  - spec.a\n  - spec.b[0]": `7: resource "a": field`,
	"workspaceDefaults:\n  serviceAccounts:\n    a/b: c\n    d: e":            "6: cannot map",
	"workspaces:\n- kubeconfig: a\n  namespaceLabels:\n    a.b/c: d e":        "6: workspace /etc/syncer/a: namespace label",
	"workspaces:\n- kubeconfig: a\n- kubeconfig: ./a":                         "5: workspace /etc/syncer/a is listed twice",
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range mistakes {
		_, err := loadText(t, header+text)
		checkError(t, err, fileName+":"+want)
	}
	for text, want := range map[string]string{
		"# nothing":                            "1: the file is empty",
		"workers: 1":                           "1: the file has no kind",
		"apiVersion: v1\nkind: Config\nusers:": `2: kind is "Config"`,
		"apiVersion: v2\nkind: SyncerConfig":   `1: apiVersion is "v2"`,
	} {
		_, err := loadText(t, text)
		checkError(t, err, fileName+":"+want)
	}
}

func TestAFlagsMistakeIsNotBlamedOnTheFile(t *testing.T) {
	for _, arg := range []string{"--workers=0", "--pod-spec-path=a=spec["} {
		_, err := loadText(t, header+"workers: 1\nkinds: [{resource: a, podSpecPaths: [spec]}]", arg)
		if err == nil || strings.Contains(err.Error(), fileName) {
			t.Errorf("%s gave %v", arg, err)
		}
	}
}

func TestLimitsOfAFile(t *testing.T) {
	many := "a0: &a0 x\n"
	for i := range 12 {
		many += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	long := "resources: [&a " + strings.Repeat("a", maxText/8) + strings.Repeat(", *a", 8) + "]"
	for text, want := range map[string]string{
		many: "aliases written out", long: "aliases written out",
		strings.Repeat("#", maxFileSize-len(header)):   "",
		strings.Repeat("#", maxFileSize-len(header)+1): "larger than 1 MiB",
	} {
		o := Default()
		o.ConfigFile = filepath.Join(t.TempDir(), "c.yaml")
		if err := os.WriteFile(o.ConfigFile, []byte(header+text), 0o600); err != nil {
			t.Fatal(err)
		}
		checkError(t, o.Load(pflag.NewFlagSet("test", pflag.ContinueOnError)), want)
	}
}

func TestWorkspaceDefaultsReachEveryFileOfAFolder(t *testing.T) {
	folder := t.TempDir()
	a, b := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	for _, path := range []string{a, b} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	o, err := loadText(t, header+fmt.Sprintf(`
workspaceDefaults: {namespaceLabels: {team: any, zone: east}, serviceAccounts: {shop/web: web}}
workspaces: [{kubeconfig: %q, namespaceLabels: {team: a}}]`, a), "--from-kubeconfig", folder)
	if err != nil {
		t.Fatal(err)
	}
	type m = map[string]string
	want := []Workspace{
		{Kubeconfig: a, PodSecurityLevel: "baseline", NamespaceLabels: m{"team": "a", "zone": "east"}, ServiceAccounts: m{"shop/web": "web"}},
		{Kubeconfig: b, PodSecurityLevel: "baseline", NamespaceLabels: m{"team": "any", "zone": "east"}, ServiceAccounts: m{"shop/web": "web"}},
	}
	got, err := o.ListWorkspaces()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, workspaces (-want +got):\n%s", err, diff)
	}
}

// docsExamples returns the config files that the manual shows.
func docsExamples(t testing.TB) []string {
	var examples []string
	pages, _ := filepath.Glob("../../docs/*/*.md")
	for _, page := range pages {
		for _, block := range regexp.MustCompile("(?s)```yaml\n("+header+".*?)```").FindAllStringSubmatch(contents(t, page), -1) {
			examples = append(examples, block[1])
		}
	}
	if len(examples) == 0 {
		t.Fatal("the docs have no example")
	}
	return examples
}

func TestDocsExamplesLoad(t *testing.T) {
	for _, example := range docsExamples(t) {
		if _, err := loadText(t, example); err != nil {
			t.Errorf("%v, in:\n%s", err, example)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, example := range docsExamples(f) {
		f.Add(example)
	}
	for text := range mistakes {
		f.Add(header + text)
	}
	located := regexp.MustCompile(`^` + fileName + `:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := loadText(t, text); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
	})
}

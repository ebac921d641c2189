package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func loadValueTexts(t *testing.T, texts ...string) (Values, error) {
	t.Chdir(t.TempDir())
	var files []string
	for i, text := range texts {
		files = append(files, strconv.Itoa(i)+".yaml")
		if err := os.WriteFile(files[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return LoadValues(files)
}

func TestValuesMergeAsInHelm(t *testing.T) {
	got, err := loadValueTexts(t,
		"\ufeffimage: a\r\ndns: {image: '', replicas: 3}\r\nconfig: {resources: [pods], workers: 3, workspaceDefaults: {namespaceLabels: {a: '1', b: '2'}}}\r\n",
		"# Nothing yet.\n---\n",
		"workspaces: {12345678: {logicalCluster: one}, 1e345678: {logicalCluster: two}}",
		"config: {resources: [services], workers: null, workspaceDefaults: {namespaceLabels: {b: null, c: '3'}}}\nworkspaces: {'12345678': null}")
	want := Values{Config: ChartConfig{Options: Default()}, DNS: ChartDNS{Image: new("")}, Workspaces: map[string]ChartWorkspace{"1e345678": {LogicalCluster: "two"}}}
	want.Config.Resources, want.Config.WorkspaceDefaults.NamespaceLabels = []string{"services"}, map[string]string{"a": "1", "c": "3"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestChartsOwnValuesAreTheDefaults(t *testing.T) {
	got, err := LoadValues([]string{filepath.Join("..", "..", "deploy", "chart", "values.yaml")})
	if diff := cmp.Diff(Default(), got.Config.Options); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestMistakesInValuesHaveTheirFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"config:\n  resorces: [pods]": `1.yaml:2: unknown key "resorces" in config: did you mean resources?`,
		"config:\n  workers: many":    `1.yaml:2: "config.workers" has text, but needs a whole number`,
		"workspaces:\n  team: {}":     `1.yaml:2: "team" is not an origin`,
		"image: a\nimage: b":          `1.yaml:2: key "image" is on line 1 already`,
		"- a":                         `1.yaml:1: "the file" has a list`,
		"apiVersion: " + fileAPIVersion + "\nkind: " + fileKind: "1.yaml:1: this is a config file",
	} {
		if _, err := loadValueTexts(t, "config: {workers: 3}", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

package main

import (
	"regexp"
	"strings"
	"testing"
)

func execute(t *testing.T, args string) (string, error) {
	var out strings.Builder
	cmd := newRootCommand()
	cmd.SetArgs(strings.Fields(args))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestMistakesPrintNoUsage(t *testing.T) {
	for args, want := range map[string]string{
		"--form-kubeconfig=kcp": "unknown flag: --form-kubeconfig; see syncer --help",
		"--token-lifetime=1d":   "--token-lifetime",
		"--config=absent.yaml":  "--config: open absent.yaml",
		"verison":               `"verison"; see syncer --help`,
		"version now":           "see syncer version --help",
		"--from-kubeconfig=kcp": "set --sync-target-name",
	} {
		if out, err := execute(t, args); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("syncer %s printed %q and returned %v, want only an error with %q", args, out, err, want)
		}
	}
}

func TestVersion(t *testing.T) {
	if out, err := execute(t, "version"); err != nil || !regexp.MustCompile(`^syncer \S+ \(go.*\)\n$`).MatchString(out) {
		t.Errorf("syncer version printed %q and returned %v", out, err)
	}
}

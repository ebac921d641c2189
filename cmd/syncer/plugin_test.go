package main

import (
	"io"
	"strings"
	"testing"
)

func TestTheBinaryAnswersToItsName(t *testing.T) {
	for line, want := range map[string]string{
		"/bin/syncer version --help":          "Usage:\n  syncer version",
		"/bin/syncer completion bash":         "__start_syncer",
		"/bin/kubectl-syncer version --help":  "Usage:\n  kubectl syncer version",
		"/bin/kubectl-syncer --help":          "\n  kubectl syncer --from-kubeconfig",
		"/bin/kubectl-syncer verison":         "see kubectl syncer --help",
		"/bin/kubectl_complete-syncer unreg":  "unregister\t",
		"/bin/kubectl_complete-syncer --sync": "--sync-target-name\t",
	} {
		var out strings.Builder
		cmd := commandFor(strings.Fields(line))
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s printed %q, want %q in it", line, &out, want)
		}
	}
}

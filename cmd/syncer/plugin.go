package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// kubectl runs a plugin, and asks it for completions, under these names.
const (
	pluginName    = "kubectl-syncer"
	completerName = "kubectl_complete-syncer"
)

// commandFor returns the command for a command line, which starts with the name that the binary was run by.
func commandFor(args []string) *cobra.Command {
	root := newRootCommand()
	root.SetArgs(args[1:])
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case pluginName:
		presentAsPlugin(root)
	case completerName:
		presentAsPlugin(root)
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	return root
}

var exampleCall = regexp.MustCompile(`(?m)(^ +|\| )syncer `)

func presentAsPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl syncer"}
	// kubectl's own script completes its plugins.
	root.CompletionOptions.DisableDefaultCmd = true
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.Example = exampleCall.ReplaceAllString(cmd.Example, "${1}kubectl syncer ")
	}
}

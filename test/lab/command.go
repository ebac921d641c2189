package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Command returns a command that ends with the lab at the latest. It does not inherit the user's clusters, so a
// program that falls back on a default kubeconfig finds none.
func (l *Lab) Command(path string, args ...string) *exec.Cmd {
	cmd := l.janitor.command(path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=")
	return cmd
}

// Output runs a command and returns what it printed, trimmed. An error quotes its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s",
			filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}

// runAll runs each command line in turn, up to the first that fails.
func runAll(lines ...[]string) error {
	for _, line := range lines {
		if _, err := Output(exec.Command(line[0], line[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

// Package hosts is the command `syncer hosts`, which runs as an init container in a Pod that has a subdomain.
//
// The kubelet writes such a Pod's full name into /etc/hosts, with the cluster's name for the namespace. `hostname -f` reads it from
// there, and no name server could answer for a Pod that has only just started. So the Pod's containers mount a corrected file.
package hosts

import (
	"os"
	"strings"
)

// Write copies the container's own /etc/hosts to a file, with the Pod's full name as its workspace has it.
func Write(origin, file string) error {
	text, err := os.ReadFile("/etc/hosts")
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(rewrite(string(text), origin)), 0o644)
}

// rewrite puts the name without the origin first, which makes it the canonical one. The cluster's name stays, as an alias.
func rewrite(text, origin string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		fields := strings.Fields(line)
		if len(fields) < 2 || strings.HasPrefix(line, "#") {
			continue
		}
		if name := strings.Replace(fields[1], "-"+origin+".svc.", ".svc.", 1); name != fields[1] {
			lines[i] = strings.Join(append(append([]string{fields[0], name}, fields[2:]...), fields[1]), "\t")
		}
	}
	return strings.Join(lines, "\n")
}
